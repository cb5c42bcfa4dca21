// ridge, lasso and elastic_net.
#include <algorithm>
#include <cmath>

#include "engine/learners/linear/elastic_net_solver.h"
#include "engine/learners/linear/least_squares.h"
#include "engine/math/decompositions.h"

namespace fitd {
namespace {

constexpr ParamRange kPositive{.low = 0, .excludes_low = true};

// Ridge regression is least squares with a further row sqrt(penalty) e_j for each slope. QR of
// those rows under the design's own triangle keeps the digits that the normal equations would lose.
std::vector<LinearScore> SolveRidge(const WeightedRows& rows, double l2) {
  const Design& design = rows.design();
  const size_t terms = design.terms();
  const Matrix triangle = Triangle(rows);
  Matrix stack(triangle.rows() + terms, triangle.columns());
  for (size_t j = 0; j < triangle.columns(); ++j) {
    std::ranges::copy(triangle.column(j), stack.column(j).begin());
    if (j == 0 || j >= terms) continue;
    // The least keeps a collinear design solvable under a penalty that is lost in rounding.
    constexpr double kLeast = 1e-14;
    stack(triangle.rows() + j, j) = std::max(std::sqrt(l2) * design.frame(j).factor, kLeast) *
                                    std::sqrt(static_cast<double>(design.rows()));
  }
  Matrix r = QrFactor(std::move(stack));
  std::vector<LinearScore> scores;
  for (size_t j = terms; j < r.columns(); ++j) {
    const std::span<double> b = r.column(j).first(terms);
    SolveUpper(r, b);
    scores.push_back(UnframeTarget({b.begin(), b.end()}, rows.target_frame(j - terms)));
  }
  return scores;
}

class PenalizedRegression : public Learner {
 public:
  // Ridge's alpha weighs against the sum of the squared residuals, and the others' against the
  // mean.
  PenalizedRegression(const Params& params, double l1_ratio, bool is_ridge)
      : settings_{params.Number("alpha") * l1_ratio, params.Number("alpha") * (1 - l1_ratio),
                  params.Integer("max_iter"), params.Number("tol")},
        is_ridge_(is_ridge) {}

  FeatureNeeds needs() const override { return {.sparse = true}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return BytesToSolveElasticNet(rows, shape.features);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const RowWeights weights(data.weights, data.rows());
    ElasticNetSettings settings = settings_;
    if (is_ridge_) settings.l2 = std::min(settings.l2 / weights.total(), 1e300);
    const Design design(data.features, FramesForPenalty(settings.l2));
    if (settings.l1 == 0 && SuitsGram(data.rows(), design.features())) {
      return MakeLinearFit(data, design,
                           SolveRidge(WeightedRows(design, data.targets, weights), settings.l2));
    }
    const ElasticNetSolution solution =
        SolveElasticNet(design, data.targets, weights, settings, context);
    FITD_ASSIGN_OR_RETURN(FitResult fit, MakeLinearFit(data, design, solution.scores));
    ReportConvergence(solution, "raise max_iter, or penalize more with a higher alpha", fit.report);
    if (settings.l1 > 0) ReportSparsity(solution.scores, "lower alpha", fit.report);
    return fit;
  }

 private:
  ElasticNetSettings settings_;
  bool is_ridge_;
};

LearnerSpec CommonSpec(std::string name, std::string summary) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .traits = {.tasks = {Task::kRegression},
                     .several_targets = true,
                     .row_weights = true,
                     .exact_weights = true,
                     .sparse = true},
          .params = {{.name = "alpha",
                      .type = ParamType::kNumber,
                      .default_value = 1.0,
                      .range = {.low = 0},
                      .log_scale = true,
                      .help = "The penalty's strength: larger values shrink more."},
                     {.name = "max_iter",
                      .type = ParamType::kInteger,
                      .default_value = 1000.0,
                      .range = {.low = 1},
                      .log_scale = true,
                      .help = "The most passes over all coefficients, where the solver iterates."},
                     {.name = "tol",
                      .type = ParamType::kNumber,
                      .default_value = 1e-4,
                      .range = kPositive,
                      .log_scale = true,
                      .help = "How nearly the conditions for a minimum must hold."}},
          .load = LoadLinearModel};
}

using Created = absl::StatusOr<std::unique_ptr<const Learner>>;

}  // namespace

LearnerSpec RidgeSpec() {
  LearnerSpec spec = CommonSpec("ridge", "Least squares that shrinks all coefficients towards 0.");
  spec.create = [](const Params& params) -> Created {
    return std::make_unique<PenalizedRegression>(params, /*l1_ratio=*/0, /*is_ridge=*/true);
  };
  return spec;
}

LearnerSpec LassoSpec() {
  LearnerSpec spec = CommonSpec("lasso", "Least squares that sets weak coefficients to exactly 0.");
  spec.create = [](const Params& params) -> Created {
    return std::make_unique<PenalizedRegression>(params, /*l1_ratio=*/1, /*is_ridge=*/false);
  };
  return spec;
}

LearnerSpec ElasticNetSpec() {
  LearnerSpec spec =
      CommonSpec("elastic_net",
                 "A lasso with some of ridge's penalty, which keeps correlated features together.");
  spec.params.insert(spec.params.begin() + 1,
                     {.name = "l1_ratio",
                      .type = ParamType::kNumber,
                      .default_value = 0.5,
                      .range = {0, 1},
                      .help = "The share of the penalty that is the lasso's."});
  spec.create = [](const Params& params) -> Created {
    return std::make_unique<PenalizedRegression>(params, params.Number("l1_ratio"),
                                                 /*is_ridge=*/false);
  };
  return spec;
}

}  // namespace fitd
