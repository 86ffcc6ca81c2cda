// What a comparator.cc can use. It defines Comparator::Compare, and evalens compiles it as C++17.

#ifndef EVALENS_COMPARATOR_H_
#define EVALENS_COMPARATOR_H_

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <functional>
#include <iostream>
#include <limits>
#include <map>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace evalagent {

class Comparator {
 public:
  // Whether the actual output is right.
  bool Compare(std::ifstream* input, std::ifstream* expected, std::ifstream* actual);
};

template <typename T>
using Optional = std::optional<T>;

namespace detail {

// What the last comparison that failed has to say.
inline std::string difference;

template <typename T>
struct Value {
  using Type = std::conditional_t<std::is_convertible_v<T, const char*>, std::string, T>;
};
template <typename T>
struct Value<Optional<T>> : Value<T> {};

template <typename T, typename Expected, typename Actual>
struct Compared {
  using Type = T;
};
template <typename Expected, typename Actual>
struct Compared<void, Expected, Actual> {
  using Type = std::common_type_t<typename Value<Expected>::Type, typename Value<Actual>::Type>;
};

inline long double Parse(const char* text, long double) { return std::strtold(text, nullptr); }
inline double Parse(const char* text, double) { return std::strtod(text, nullptr); }
inline float Parse(const char* text, float) { return std::strtof(text, nullptr); }

// The shortest decimal that reads back as this number, such as "-4.01e-01".
template <typename T>
std::string Shortest(T number) {
  char text[80];
  for (int digits = 0; digits < std::numeric_limits<T>::max_digits10; ++digits) {
    std::snprintf(text, sizeof text, "%.*Le", digits, static_cast<long double>(number));
    if (Parse(text, number) == number) break;
  }
  return text;
}

// Whether a - b < limit, for their shortest decimals, in exact arithmetic.
template <typename T>
bool DiffersByLess(T a, T b, T limit) {
  std::map<int, int> digits;
  for (T term : {a, -b, -limit}) {
    const std::string text = Shortest(term);
    const auto mark = text.find('e');
    int power = std::stoi(text.substr(mark + 1));
    for (char letter : text.substr(0, mark)) {
      if (letter >= '0' && letter <= '9') digits[power--] += (term < 0 ? -1 : 1) * (letter - '0');
    }
  }
  // Carrying leaves each digit from 0 to 9, so the last carry has the sign of the sum.
  int carry = 0;
  for (int power = digits.begin()->first, last = digits.rbegin()->first; power <= last; ++power) {
    carry = static_cast<int>(std::floor((digits[power] + carry) / 10.0));
  }
  return carry < 0;
}

template <typename T>
std::string Show(const Optional<T>& value) {
  if (!value) return "nothing that could be read";
  if constexpr (std::is_same_v<T, std::string>) {
    return '"' + *value + '"';
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::ostringstream text;
    text.precision(std::numeric_limits<T>::digits10);
    text << *value;
    return text.str();
  } else {
    return "a value";
  }
}

inline bool AtEnd(std::ifstream* file) {
  file->clear();
  return (*file >> std::ws).eof();
}

}  // namespace detail

// The next token. Empty at the end, and for a number unless all of the token is one: "3.7" is no int.
template <typename T>
Optional<T> ReadToken(std::ifstream* file) {
  T value{};
  if constexpr (std::is_arithmetic_v<T> && sizeof(T) > 1) {
    std::string word;
    if (!(*file >> word) || (std::is_unsigned_v<T> && word[0] == '-')) return std::nullopt;
    std::istringstream token(word);
    if (!(token >> value) || !token.eof()) return std::nullopt;
  } else if (!(*file >> value)) {
    return std::nullopt;
  }
  return value;
}

// The next line, without its "\n". Empty at the end.
inline Optional<std::string> ReadLine(std::ifstream* file) {
  std::string line;
  if (!std::getline(*file, line)) return std::nullopt;
  return line;
}

template <typename T>
std::function<bool(T, T)> Exactly() {
  return [](T expected, T actual) { return expected == actual; };
}

// Two numbers are equal, or differ by less than this in exact decimals: 0.5 and 0.4 are not within 0.1.
template <typename T>
std::function<bool(T, T)> WithPrecision(T precision) {
  static_assert(std::is_floating_point_v<T>, "WithPrecision takes a float, a double or a long double");
  return [precision](T expected, T actual) {
    if (!std::isfinite(expected) || !std::isfinite(actual)) return false;
    if (expected == actual) return true;
    const T gap = std::abs(expected - actual);
    const T doubt = 4 * std::numeric_limits<T>::epsilon() * (std::abs(expected) + std::abs(actual) + precision);
    if (!std::isfinite(precision) || std::abs(gap - precision) > doubt) return gap < precision;
    return detail::DiffersByLess(std::max(expected, actual), std::min(expected, actual), precision);
  };
}

// Each side is a value or an Optional. False if either is missing.
template <typename T = void, typename Comparison = std::equal_to<>, typename Expected, typename Actual>
bool AreEqual(const Expected& expected, const Actual& actual, Comparison compare = {}) {
  Optional<typename detail::Compared<T, std::decay_t<const Expected>, std::decay_t<const Actual>>::Type>
      wanted(expected), found(actual);
  if (wanted && found && compare(*wanted, *found)) return true;
  detail::difference = "expected " + detail::Show(wanted) + ", got " + detail::Show(found);
  return false;
}

// All the tokens that are left, with none missing, extra or unreadable.
template <typename T, typename Comparison = std::equal_to<>>
bool AreSequencesEqual(std::ifstream* expected, std::ifstream* actual, Comparison compare = {}) {
  for (long number = 1;; ++number) {
    if (detail::AtEnd(expected)) {
      if (detail::AtEnd(actual)) return true;
      detail::difference = "token " + std::to_string(number) + " is extra";
      return false;
    }
    const Optional<T> wanted = ReadToken<T>(expected);
    if (!wanted) throw std::runtime_error("token " + std::to_string(number) + " of the expected text cannot be read");
    if (!AreEqual<T>(wanted, ReadToken<T>(actual), std::ref(compare))) {
      detail::difference = "token " + std::to_string(number) + ": " + detail::difference;
      return false;
    }
  }
}

// All the lines that are left, with none missing or extra.
template <typename Comparison = std::equal_to<>>
bool AreLinesEqual(std::ifstream* expected, std::ifstream* actual, Comparison compare = {}) {
  for (long number = 1;; ++number) {
    const Optional<std::string> wanted = ReadLine(expected), found = ReadLine(actual);
    if (!wanted && !found) return true;
    if (!AreEqual(wanted, found, std::ref(compare))) {
      detail::difference = "line " + std::to_string(number) + (wanted ? ": " + detail::difference : " is extra");
      return false;
    }
  }
}

}  // namespace evalagent

#ifdef EVALENS_MAIN
// The arguments and the exit codes are those of a testlib checker.
int main(int count, char** paths) {
  try {
    if (count != 4) throw std::runtime_error("usage: comparator INPUT ACTUAL EXPECTED");
    std::ifstream input(paths[1], std::ios::binary), actual(paths[2], std::ios::binary);
    std::ifstream expected(paths[3], std::ios::binary);
    if (!input || !actual || !expected) throw std::runtime_error("a file cannot be opened");
    const bool is_right = evalagent::Comparator().Compare(&input, &expected, &actual);
    if (!is_right) std::cerr << evalagent::detail::difference;
    // A comparator that exits by itself has given no verdict.
    std::cout << "\nevalens: decided";
    return is_right ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what();
    return 3;
  }
}
#endif

#endif
