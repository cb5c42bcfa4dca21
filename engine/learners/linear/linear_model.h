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

// The score of a target, from coefficients that were fitted to it in its `frame`.
LinearScore UnframeTarget(std::vector<double> coefficients, const Frame& frame);

struct LinearFitOptions {
  // With these, tests are t tests, and else z tests.
  std::optional<double> degrees_of_freedom;
  // Above 0 if class scores are not log-odds. They are multiplied by it before the softmax.
  double rank_scale = 0;
};

// The model and the coefficient table of ScoreCount() scores. Features that `design` lacks get 0.
// Fails if a coefficient is too large for a double.
absl::StatusOr<FitResult> MakeLinearFit(const TrainingData& data, const Design& design,
                                        std::span<const LinearScore> scores,
                                        const LinearFitOptions& options = {});

// A model whose outputs are the scores as they are, however many.
std::unique_ptr<const Model> MakeLinearScorer(const Design& design,
                                              std::span<const LinearScore> scores);

// The scores of a model that MakeLinearFit() made, in the units of `design`, which has every
// feature.
std::vector<LinearScore> ScoresOf(const Model& model, const Design& design);

// Counts the slopes that an L1 penalty left, and warns if there are none.
void ReportSparsity(std::span<const LinearScore> scores, std::string_view remedy,
                    FitReport& report);

absl::StatusOr<std::unique_ptr<const Model>> LoadLinearModel(const ArchiveReader& in,
                                                             const ModelShape& shape);

}  // namespace fitd
