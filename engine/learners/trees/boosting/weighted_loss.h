#pragma once

#include <array>

#include "engine/learners/trees/boosting/boosting_loss.h"

namespace fitd {

// What the losses with one value in a leaf share: weighting the derivatives and putting them into
// fixed point.
class WeightedLoss : public BoostingLoss {
 protected:
  static constexpr size_t kTaskRows = RowPartition::kShardRows;
  static constexpr size_t kChunkRows = 512;
  // A value for each row of a chunk. Steps pass these on within the first-level cache.
  using Chunk = std::array<double, kChunkRows>;

  explicit WeightedLoss(const TrainingData& data) : data_(data), total_weight_(TotalWeight(data)) {}

  // Replaces the first `count` values by their exponentials, from e^-100 to e^100.
  static void Exponentiate(Chunk& values, size_t count);

  // derive(first_row, count, gradients, hessians) gives a chunk's derivatives. The bounds are on
  // the weighted means of their sizes.
  GradientScale Encode(double gradient_bound, double hessian_bound, std::span<GradientSum> out,
                       absl::FunctionRef<void(size_t, size_t, Chunk&, Chunk&)> derive) const;

  const TrainingData& data() const { return data_; }
  double total_weight() const { return total_weight_; }

 private:
  TrainingData data_;
  double total_weight_;
};

}  // namespace fitd
