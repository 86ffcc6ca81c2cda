// The first number is within a millionth.

#include "comparator.h"

namespace evalagent {

bool Comparator::Compare(std::ifstream* input, std::ifstream* expected, std::ifstream* actual) {
  return AreEqual(ReadToken<double>(expected), ReadToken<double>(actual), WithPrecision(1e-6));
}

}  // namespace evalagent
