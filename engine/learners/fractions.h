#pragma once

#include <algorithm>
#include <numeric>
#include <span>

namespace fitd {

// Scales values of 0 or more to a sum of 1, unless all are 0.
inline void ScaleToFractions(std::span<double> values) {
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  if (total == 0) return;
  for (double& value : values) value /= total;
}

// Makes `winner` the one most probable class, with the least change that survives rounding.
inline void Favor(std::span<double> probabilities, size_t winner) {
  double incumbent = 0;
  for (size_t k = 0; k < probabilities.size(); ++k) {
    if (k != winner) incumbent = std::max(incumbent, probabilities[k]);
  }
  if (probabilities[winner] > incumbent) return;
  probabilities[winner] = incumbent * (1 + 1e-14);
  ScaleToFractions(probabilities);
}

}  // namespace fitd
