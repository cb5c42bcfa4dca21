// ridge, lasso and elastic_net.
#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/learners/convergence.h"
#include "engine/learners/linear/elastic_net_solver.h"
#include "engine/learners/linear/held_out_rows.h"
#include "engine/learners/linear/least_squares.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/shortcuts.h"
#include "engine/learners/target_scale.h"
#include "engine/math/decompositions.h"

namespace fitd {
namespace {

// Ridge regression is least squares with a further row sqrt(penalty) e_j for each slope. QR of
// those rows under the design's own triangle keeps the digits that the normal equations would lose.
Matrix RidgeTriangle(const WeightedRows& rows, double l2) {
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
  return QrFactor(std::move(stack));
}

// It uses up the targets' columns of `r`.
std::vector<LinearScore> SolveRidge(const WeightedRows& rows, Matrix& r) {
  const size_t terms = rows.design().terms();
  std::vector<LinearScore> scores;
  for (size_t j = terms; j < r.columns(); ++j) {
    const std::span<double> b = r.column(j).first(terms);
    SolveUpper(r, b);
    scores.push_back(UnframeTarget({b.begin(), b.end()}, rows.target_frame(j - terms)));
  }
  return scores;
}

// An L1 penalty is in the target's units, and an L2 penalty has none. Where one alpha sets both, it
// must follow the smaller of the two scales, or one penalty would flatten the model.
double UnitOfMixedPenalty(double unit_of_l1) { return std::min(unit_of_l1, 1.0); }

class PenalizedRegression : public Learner,
                            public PathLearner,
                            public BlockLearner,
                            public LeaveOneOutLearner {
 public:
  PenalizedRegression(const Params& params, double l1_ratio, bool is_ridge)
      : params_(params), l1_ratio_(l1_ratio), is_ridge_(is_ridge) {}

  FeatureNeeds needs() const override { return {.sparse = true}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return BytesToSolveElasticNet(rows, shape.features);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const RowWeights weights(data.weights, data.rows());
    const ElasticNetSettings settings = SettingsFor(params_.Number("alpha"), weights.total());
    const Design design(data.features, FramesForPenalty(settings.l2));
    if (settings.l1 == 0 && SuitsGram(data.rows(), design.features())) {
      const WeightedRows rows(design, data.targets, weights);
      Matrix r = RidgeTriangle(rows, settings.l2);
      FITD_ASSIGN_OR_RETURN(FitResult fit, MakeLinearFit(data, design, SolveRidge(rows, r)));
      WarnOfInactive(params_,
                     {true, {"max_iter", "tol"}, "on features that are solved without iterating"},
                     fit.report.warnings);
      return fit;
    }
    const ElasticNetSolution solution =
        SolveElasticNet(design, data.targets, weights, settings, context);
    FITD_ASSIGN_OR_RETURN(FitResult fit, MakeLinearFit(data, design, solution.scores));
    ReportConvergence(solution.converged, solution.rounds,
                      "raise max_iter, or regularize more with a higher alpha", fit.report);
    if (settings.l1 > 0) ReportSparsity(solution.scores, "lower alpha", fit.report);
    return fit;
  }

  std::string_view path_param() const override { return "alpha"; }

  absl::StatusOr<PathPredictor> FitPath(const TrainingData& data, const FitContext& /*context*/,
                                        std::span<const double> alphas) const override {
    const RowWeights weights(data.weights, data.rows());
    const std::vector<ElasticNetSettings> path =
        PathFor(alphas, weights.total(), SuitsGram(data.rows(), data.features.features()));
    const Design design(data.features, FramesForPenalty(path.back().l2));
    const std::shared_ptr<const Model> scorer =
        MakeLinearScorer(design, SolvePath(design, data.targets, weights, path));
    return PathPredictor(
        [scorer](const FeatureBlock& rows, std::span<double> out) { scorer->Predict(rows, out); });
  }

  std::vector<double> PredictOutOfFold(const FoldedData& folded,
                                       std::span<const int32_t> fold_of_row, size_t folds,
                                       std::span<const double> alphas) const override {
    constexpr size_t kMostSums = size_t{1} << 23;
    const TrainingData& data = folded.data;
    const size_t columns = 1 + data.features.features().size() + data.outputs;
    if (!SuitsGram(data.rows(), data.features.features()) || folds * columns * columns > kMostSums)
      return {};
    const RowWeights weights({}, data.rows());
    const Design design(data.features,
                        FramesForPenalty(SettingsFor(alphas.back(), weights.total()).l2));
    const WeightedRows rows(design, data.targets, weights);
    const std::vector<Matrix> grams = GramsWithoutFolds(rows, fold_of_row, folds);
    std::vector<std::vector<LinearScore>> scores(folds);
    ParallelFor(folds, [&](size_t fold) {
      scores[fold] = SolvePath(rows, grams[fold], folded.standardized,
                               PathFor(alphas, grams[fold](0, 0), /*has_gram=*/true));
    });
    return ScoreByFold(design, fold_of_row, scores);
  }

  // Only ridge's penalty stays the same when a row goes, and only if no scale changes with it.
  std::vector<double> PredictLeavingOut(const FoldedData& folded,
                                        uint64_t /*seed*/) const override {
    const TrainingData& data = folded.data;
    if (!is_ridge_ || std::ranges::count(folded.standardized, true) > 0 ||
        !SuitsGram(data.rows(), data.features.features()))
      return {};
    const RowWeights weights({}, data.rows());
    const double l2 = SettingsFor(params_.Number("alpha"), weights.total()).l2;
    const Design design(data.features, FramesForPenalty(l2));
    const WeightedRows rows(design, data.targets, weights);
    Matrix r = RidgeTriangle(rows, l2);
    const std::vector<LinearScore> scores = SolveRidge(rows, r);
    return PredictByLeverage(design, r, scores, data.targets);
  }

 private:
  // Ridge's alpha weighs against the sum of the squared residuals, and the others' against the
  // mean.
  ElasticNetSettings SettingsFor(double alpha, double rows) const {
    const double l2 = alpha * (1 - l1_ratio_);
    return {alpha * l1_ratio_, is_ridge_ ? std::min(l2 / rows, 1e300) : l2,
            params_.Integer("max_iter"), params_.Number("tol")};
  }

  std::vector<ElasticNetSettings> PathFor(std::span<const double> alphas, double rows,
                                          bool has_gram) const {
    std::vector<ElasticNetSettings> path;
    for (const double alpha : alphas) {
      ElasticNetSettings& settings = path.emplace_back(SettingsFor(alpha, rows));
      // Fit() solves this case directly, so the path must come as near as iterating can.
      if (settings.l1 == 0 && has_gram) settings = {0, settings.l2, 1000, 1e-9};
    }
    return path;
  }

  Params params_;
  double l1_ratio_;
  bool is_ridge_;
};

LearnerSpec CommonSpec(std::string name, std::string summary, SearchRange alphas) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .traits = {.tasks = {Task::kRegression},
                     .several_targets = true,
                     .row_weights = true,
                     .exact_weights = true,
                     .sparse = true,
                     .explainability = Explainability::kHigh},
          .params = {{.name = "alpha",
                      .type = ParamType::kNumber,
                      .default_value = 1.0,
                      .range = {.low = 0},
                      .log_scale = true,
                      .help = "The regularization strength: larger values shrink more.",
                      .search = alphas},
                     {.name = "max_iter",
                      .type = ParamType::kInteger,
                      .default_value = 1000.0,
                      .range = {.low = 1},
                      .log_scale = true,
                      .help = "The maximum number of iterations, where the solver iterates; each "
                              "visits all coefficients."},
                     {.name = "tol",
                      .type = ParamType::kNumber,
                      .default_value = 1e-4,
                      .range = kPositive,
                      .log_scale = true,
                      .help = "The tolerance of the optimality conditions."}},
          .load = LoadLinearModel,
          .if_overfit = {Remedy::Raise("alpha")},
          .if_underfit = {Remedy::Lower("alpha"), Remedy::AddStep("polynomial")}};
}

using Created = absl::StatusOr<std::unique_ptr<const Learner>>;

}  // namespace

LearnerSpec RidgeSpec() {
  LearnerSpec spec = CommonSpec(
      "ridge", "Least squares with L2 regularization, which shrinks all coefficients towards 0.",
      {1e-3, 1e4});
  spec.create = [](const Params& params) -> Created {
    return std::make_unique<PenalizedRegression>(params, /*l1_ratio=*/0, /*is_ridge=*/true);
  };
  return spec;
}

LearnerSpec LassoSpec() {
  LearnerSpec spec = CommonSpec(
      "lasso", "Least squares with L1 regularization, which sets weak coefficients to exactly 0.",
      {1e-5, 1, InTargetUnits});
  spec.create = [](const Params& params) -> Created {
    return std::make_unique<PenalizedRegression>(params, /*l1_ratio=*/1, /*is_ridge=*/false);
  };
  return spec;
}

LearnerSpec ElasticNetSpec() {
  LearnerSpec spec = CommonSpec(
      "elastic_net",
      "Least squares with both L1 and L2 regularization, which keeps correlated features together.",
      {1e-4, 100, UnitOfMixedPenalty});
  spec.params.insert(spec.params.begin() + 1, {.name = "l1_ratio",
                                               .type = ParamType::kNumber,
                                               .default_value = 0.5,
                                               .range = {0, 1},
                                               .help = "The fraction of the penalty that is L1.",
                                               .search = SearchRange{0.1, 1}});
  spec.create = [](const Params& params) -> Created {
    return std::make_unique<PenalizedRegression>(params, params.Number("l1_ratio"),
                                                 /*is_ridge=*/false);
  };
  return spec;
}

}  // namespace fitd
