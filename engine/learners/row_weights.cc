#include "engine/learners/row_weights.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace fitd {

RowWeights::RowWeights(std::span<const double> weights, size_t rows)
    : weights_(weights), total_(static_cast<double>(rows)) {
  if (uniform()) return;
  const long double sum = std::accumulate(weights.begin(), weights.end(), 0.0L);
  mean_ = static_cast<double>(sum / rows);
  total_ = static_cast<double>(std::min<long double>(sum, std::numeric_limits<double>::max()));
}

}  // namespace fitd
