// What every linear learner produces: a model of linear scores, and its coefficient table.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/learners/learner.h"
#include "engine/learners/linear/design.h"
#include "engine/math/matrix.h"

namespace fitd {

// One for each target or class; but of two classes only class 1 is scored, against 0 for class 0.
size_t ScoreCount(Task task, size_t outputs);

// A fitted score, in the units of a Design.
struct LinearScore {
  std::vector<double> coefficients;  // For each term.
  // Empty, or for each term as StandardErrors() orders them.
  std::vector<std::optional<double>> std_errors;
};

// The standard errors of the coefficients of `design` that stand from `offset` on in a vector whose
// covariance is (R'R)^-1. The first is that of the score at the design's Origin(), which is the
// intercept in the columns' own units.
std::vector<std::optional<double>> StandardErrors(const Design& design, const Matrix& r,
                                                  size_t size, size_t offset);

// The model and the coefficient table of ScoreCount() scores. Features that `design` lacks get 0.
// Tests are t tests where there are `degrees_of_freedom`, and else z tests. Fails if a coefficient
// is too large for a double.
absl::StatusOr<FitResult> MakeLinearFit(const TrainingData& data, const Design& design,
                                        std::span<const LinearScore> scores,
                                        std::optional<double> degrees_of_freedom = std::nullopt);

absl::StatusOr<std::unique_ptr<const Model>> LoadLinearModel(const ArchiveReader& in,
                                                             const ModelShape& shape);

}  // namespace fitd
