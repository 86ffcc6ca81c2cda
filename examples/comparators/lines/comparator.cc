// Every line is the same.

#include "comparator.h"

namespace evalagent {

bool Comparator::Compare(std::ifstream* input, std::ifstream* expected, std::ifstream* actual) {
  return AreLinesEqual(expected, actual);
}

}  // namespace evalagent
