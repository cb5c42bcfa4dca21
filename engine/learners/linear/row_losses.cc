#include "engine/learners/linear/row_losses.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/math/eigen_views.h"
#include "engine/math/softmax.h"

namespace fitd {

RowLosses::RowLosses(const TrainingData& data, const Design& design, LinearLoss loss, bool framed,
                     size_t most_rows)
    : data_(data),
      design_(design),
      weights_(data.weights, data.rows()),
      sparse_(design.sparse()),
      loss_(loss),
      scores_(ScoreCount(data.task, data.outputs)),
      terms_(design.terms()),
      width_(design.dense_terms()),
      dense_(most_rows * width_),
      target_frames_(scores_) {
  for (size_t k = 0; k < scores_ && framed && data.task == Task::kRegression; ++k) {
    target_frames_[k] = MeasureFrame(data.targets.subspan(k * data.rows(), data.rows()));
  }
}

void RowLosses::Load(std::vector<RowIndex> rows) {
  rows_ = std::move(rows);
  ParallelBlocks(rows_.size(), 256, [&](size_t begin, size_t end) {
    double values[256];
    for (size_t term = 0; term < width_; ++term) {
      design_.Read(term, Rows::Ascending(std::span(rows_).subspan(begin, end - begin)), values);
      for (size_t place = begin; place < end; ++place)
        dense_[place * width_ + term] = values[place - begin];
    }
  });
}

// Replaces the scores by the loss's slope in each, and returns the loss. One more value is spare.
inline double RowLosses::Differentiate(size_t row, std::span<double> values) const {
  const size_t first_scored = data_.outputs - scores_;
  if (loss_ == LinearLoss::kLog) {
    // Of two classes, the first scores 0 and stands last here.
    values.back() = 0;
    Softmax(values.first(data_.outputs));
    double& actual = values[(data_.classes[row] + first_scored) % data_.outputs];
    const double loss = -std::log(std::max(actual, 1e-300));
    actual -= 1;
    return loss;
  }
  double loss = 0;
  for (size_t k = 0; k < scores_; ++k) {
    const double target =
        data_.task == Task::kRegression
            ? target_frames_[k].Apply(data_.targets[k * data_.rows() + row])
            : (static_cast<size_t>(data_.classes[row]) == first_scored + k ? 1 : -1);
    const double error = values[k] - target;
    if (loss_ == LinearLoss::kSquared) {
      loss += error * error / 2;
      values[k] = error;
    } else if (loss_ == LinearLoss::kAbsolute || error * target < 0) {
      loss += std::abs(error);
      values[k] = error == 0 ? 0 : std::copysign(1, error);
    } else {
      values[k] = 0;  // Beyond the hinge.
    }
  }
  return loss;
}

double RowLosses::Add(std::span<const RowIndex> rows, const double* x, double* gradient) const {
  thread_local std::vector<double> values;
  values.resize(scores_ + 1);
  double total = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t row = rows_[rows[i]];
    __builtin_prefetch(&dense_[rows[std::min(i + 4, rows.size() - 1)] * width_]);
    const auto dense = View(&dense_[rows[i] * width_], width_);
    for (size_t k = 0; k < scores_; ++k) {
      const double* own = x + k * terms_;
      values[k] = dense.dot(View(own, width_));
      for (const auto [index, value] : sparse_[row]) values[k] += value * own[width_ + index];
    }
    const double weight = weights_.relative(row);
    total += weight * Differentiate(row, values);
    for (size_t k = 0; k < scores_; ++k) {
      const double slope = weight * values[k];
      if (slope == 0) continue;
      double* own = gradient + k * terms_;
      View(own, width_) += slope * dense;
      for (const auto [index, value] : sparse_[row]) own[width_ + index] += slope * value;
    }
  }
  return total;
}

}  // namespace fitd
