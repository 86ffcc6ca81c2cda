// The first line is the same, whatever its letter case.

#include "comparator.h"

namespace evalagent {

bool Comparator::Compare(std::ifstream* input, std::ifstream* expected, std::ifstream* actual) {
  const auto lowered = [](std::string text) {
    for (char& letter : text) letter = std::tolower(static_cast<unsigned char>(letter));
    return text;
  };
  return AreEqual(ReadLine(expected), ReadLine(actual),
                  [&](std::string wanted, std::string found) { return lowered(wanted) == lowered(found); });
}

}  // namespace evalagent
