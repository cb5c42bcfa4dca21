// Least squares with L1 and L2 penalties, by coordinate descent.
#pragma once

#include "engine/learners/linear/least_squares.h"
#include "engine/learners/linear/linear_model.h"
#include "engine/learners/row_weights.h"

namespace fitd {

// mean(weight * residual^2) / 2 + l1 * sum |slope| + l2 * sum slope^2 / 2
struct ElasticNetSettings {
  double l1 = 0;
  double l2 = 0;
  int64_t max_rounds = 1000;
  double tolerance = 1e-4;
};

// Whether a design's Gram matrix is worth forming: it is small, or no larger than the design.
bool SuitsGram(size_t rows, std::span<const FeatureInfo> features);

// Frames under which no L2 penalty exceeds 1, so that none overflows.
FrameOptions FramesForPenalty(double l2);

struct ElasticNetSolution {
  std::vector<LinearScore> scores;  // For each target.
  int64_t rounds = 0;               // The most that any target took.
  bool converged = true;
};

// `targets` has all rows of one target, then of the next. With an L1 penalty it follows the path
// down from the penalty that keeps every slope at 0, each solution starting the next, so that few
// slopes are ever nonzero in vain.
ElasticNetSolution SolveElasticNet(const Design& design, std::span<const double> targets,
                                   const RowWeights& weights, const ElasticNetSettings& settings,
                                   const FitContext& context);

// For each of `path`, whose penalties ascend, a score for each target.
std::vector<LinearScore> SolvePath(const Design& design, std::span<const double> targets,
                                   const RowWeights& weights,
                                   std::span<const ElasticNetSettings> path);

// The same for those of `rows` whose A'A is `gram`, as if the features that are `standardized` had
// been given the deviation 1 over them.
std::vector<LinearScore> SolvePath(const WeightedRows& rows, const Matrix& gram,
                                   const std::vector<bool>& standardized,
                                   std::span<const ElasticNetSettings> path);

double BytesToSolveElasticNet(size_t rows, std::span<const FeatureInfo> features);

}  // namespace fitd
