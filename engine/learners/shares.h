#pragma once

#include <numeric>
#include <span>

namespace fitd {

// Scales values of 0 or more to a sum of 1, unless all are 0.
inline void ScaleToShares(std::span<double> values) {
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  if (total == 0) return;
  for (double& value : values) value /= total;
}

}  // namespace fitd
