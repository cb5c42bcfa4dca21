#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace fitd {

// The largest power of two that is at most the largest magnitude, and has a finite reciprocal.
inline double UnitOf(std::span<const double> values) {
  double largest = 0x1p-1000;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return std::ldexp(1.0, std::ilogb(largest));
}

}  // namespace fitd
