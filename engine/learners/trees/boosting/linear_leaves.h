// Linear leaves (Shi, Li and Li, 2019): each leaf of a grown tree gets a ridge regression on the
// numbers that were tested on the way to it. On a smooth target, one slope does the work of many
// steps.
#pragma once

#include <span>
#include <vector>

#include "engine/learners/trees/growing/tree_grower.h"

namespace fitd {

// The training rows' numbers, as linear leaves see them. Any number of boosters may share it.
class LinearLeaves {
 public:
  // The numbers that were tested last count, up to so many.
  static constexpr size_t kMaxTerms = 8;

  explicit LinearLeaves(const FeatureSource& source);

  const std::vector<FeatureRange>& ranges() const { return ranges_; }

  struct Rules {
    double penalty;   // On the square of a slope per standard deviation, in units of the hessian.
    double max_step;  // The most that a leaf's terms may add to its value; 0 sets no limit.
  };
  // Gives the leaves of `tree`, whose sampled `rows` it was grown on, their Newton steps' slopes.
  void Fit(const GrowthTask& task, const RowPartition& rows, Rules rules, Tree& tree) const;

  // Adds the terms of `tree` to the scores of all rows.
  void AddToScores(const Tree& tree, const RowPartition& rows, double* scores) const;

 private:
  std::vector<std::vector<uint32_t>> ChooseFeatures(const Tree& tree) const;
  const float* PositionsOf(size_t row) const { return &positions_[row * ranges_.size()]; }

  std::vector<FeatureRange> ranges_;
  std::vector<double> variances_;  // Of each feature's positions; 0 if it gets no slope.
  Buffer<float> positions_;        // Row after row.
};

}  // namespace fitd
