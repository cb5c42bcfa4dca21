#pragma once

#include <cstddef>
#include <cstdint>

namespace fitd {

// Parses digits with an optional decimal mark among them, as most cells are. Returns where they
// stop; or null if there are none, or more than 15. Up to there both the digits and the power of
// ten are exact as doubles, so their quotient is the nearest double (Clinger, 1990).
inline const char* ParseShortDecimal(const char* at, const char* end, char mark, double& value) {
  static constexpr double kPowers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  uint64_t digits = 0;
  const auto take_digits = [&] {
    const char* first = at;
    for (; at != end && *at >= '0' && *at <= '9'; ++at) digits = 10 * digits + (*at - '0');
    return static_cast<size_t>(at - first);
  };
  const size_t whole = take_digits();
  size_t decimals = 0;
  if (at != end && *at == mark) {
    ++at;
    decimals = take_digits();
  }
  if (whole == 0 || whole + decimals > 15) return nullptr;
  value = static_cast<double>(static_cast<int64_t>(digits)) / kPowers[decimals];
  return at;
}

}  // namespace fitd
