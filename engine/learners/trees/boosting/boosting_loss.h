#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/learners/learner.h"
#include "engine/learners/trees/forest.h"
#include "engine/learners/trees/growing/gradients.h"
#include "engine/learners/trees/growing/row_partition.h"

namespace fitd {

// Every row's sum of trees so far: all rows of one output, then of the next. The outputs of a
// vector leaf lie side by side.
using Scores = std::span<const double>;

// The loss of one set of training data, whose rows must outlive it. One fit uses it at a time.
class BoostingLoss {
 public:
  virtual ~BoostingLoss() = default;

  // The best constant score for each output.
  virtual std::vector<double> BaseScores() const = 0;

  // As in Forest. A round grows a tree for each output, or one for all: then only output 0 is
  // differentiated, and RefitLeaves() must give each leaf its vector.
  virtual size_t leaf_width() const { return 1; }

  // Writes each row's weighted derivatives by one output's score, and returns their scale. A round
  // asks for its outputs in order, and all are taken at the scores that it started with.
  virtual GradientScale Differentiate(Scores scores, size_t output, Gradients& out) = 0;

  // Replaces the Newton steps in the leaves of `tree`, if this loss has a better value.
  virtual void RefitLeaves(Scores /*scores*/, const RowPartition& /*rows*/, Tree& /*tree*/) const {}

  // Without the row's weight.
  virtual double RowLoss(Scores scores, size_t row) const = 0;

  // Targets are divided by a power of two that keeps their squares within range. These say what a
  // score, a gradient and a RowLoss() of 1 then stand for.
  virtual double score_unit() const { return 1; }
  virtual double gradient_unit() const { return 1; }
  virtual double loss_unit() const { return score_unit() * gradient_unit(); }
};

// Two classes have one output, the log odds of the second; more have one each, under a softmax.
std::unique_ptr<BoostingLoss> MakeLogLoss(const TrainingData& data);

// The logarithm of each class's fraction. One with no row counts as a hundredth of a row.
std::vector<double> LogPriors(const TrainingData& data);

// The number of rows, if they have no weights.
double TotalWeight(const TrainingData& data);

}  // namespace fitd
