// Every number is within a millionth.

#include "comparator.h"

namespace evalagent {

bool Comparator::Compare(std::ifstream* input, std::ifstream* expected, std::ifstream* actual) {
  return AreSequencesEqual<double>(expected, actual, WithPrecision(1e-6));
}

}  // namespace evalagent
