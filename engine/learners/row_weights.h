#pragma once

#include <cstddef>
#include <span>

namespace fitd {

// Sample weights divided by their mean, so that their size cannot overflow a sum.
class RowWeights {
 public:
  RowWeights(std::span<const double> weights, size_t rows);

  bool uniform() const { return weights_.empty(); }
  double relative(size_t row) const { return uniform() ? 1 : weights_[row] / mean_; }
  double mean() const { return mean_; }
  // The number of rows that the weights stand for.
  double total() const { return total_; }

 private:
  std::span<const double> weights_;
  double mean_ = 1;
  double total_;
};

}  // namespace fitd
