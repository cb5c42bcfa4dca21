#pragma once

#include <span>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/learners/learner.h"
#include "engine/learners/linear/design.h"
#include "engine/learners/row_weights.h"

namespace fitd {

enum class LinearLoss { kSquared, kAbsolute, kLog, kHinge };

// Some training rows, with the loss of linear scores on them. The variables are all coefficients of
// one score, then of the next.
class RowLosses {
 public:
  // It refers to `data` and `design`, and has room for `most_rows`. With `framed`, numeric targets
  // get frames, as the design's terms have.
  RowLosses(const TrainingData& data, const Design& design, LinearLoss loss, bool framed,
            size_t most_rows);

  // Copies some ascending rows. The other functions then take places among those.
  void Load(std::vector<RowIndex> rows);

  size_t loaded() const { return rows_.size(); }
  size_t scores() const { return scores_; }
  size_t width() const { return width_; }
  const Frame& target_frame(size_t score) const { return target_frames_[score]; }
  std::span<const SparseEntry> sparse(size_t place) const { return sparse_[rows_[place]]; }

  // Adds the rows' weighted gradients at x to `gradient`, and returns their weighted loss.
  double Add(std::span<const RowIndex> rows, const double* x, double* gradient) const;

 private:
  double Differentiate(size_t row, std::span<double> values) const;

  const TrainingData& data_;
  const Design& design_;
  const RowWeights weights_;
  const SparseRows sparse_;
  const LinearLoss loss_;
  const size_t scores_;
  const size_t terms_;
  const size_t width_;
  std::vector<RowIndex> rows_;
  Buffer<double> dense_;  // Row after row.
  std::vector<Frame> target_frames_;
};

}  // namespace fitd
