#pragma once

#include <array>
#include <optional>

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

  explicit WeightedLoss(const TrainingData& data) : data_(data) {}

  // Replaces the first `count` values by their exponentials, from e^-100 to e^100.
  static void Exponentiate(Chunk& values, size_t count);

  // derive(first_row, count, gradients, hessians) gives a chunk's derivatives by one output.
  using Derivatives = absl::FunctionRef<void(size_t, size_t, Chunk&, Chunk&)>;
  GradientScale Encode(size_t output, Gradients& out, Derivatives derive);

  const TrainingData& data() const { return data_; }

 private:
  // Returns the scale that would have suited the rows best. Without a `scale` it writes nothing.
  GradientScale EncodeWith(const std::optional<GradientScale>& scale, Gradients& out,
                           Derivatives derive) const;

  TrainingData data_;
  std::vector<std::optional<GradientScale>> last_scales_;  // By output.
};

}  // namespace fitd
