// linear_regression, and indicator_regression, which is least squares on the classes' indicators.
#include <cmath>
#include <numeric>

#include "engine/learners/convergence.h"
#include "engine/learners/learner.h"
#include "engine/learners/linear/elastic_net_solver.h"
#include "engine/learners/linear/held_out_rows.h"
#include "engine/learners/linear/least_squares.h"
#include "engine/learners/shortcuts.h"
#include "engine/math/decompositions.h"

namespace fitd {
namespace {

double SumOfSquares(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

// Of two classes, the difference of their indicators.
std::vector<double> Indicators(const TrainingData& data) {
  if (data.outputs == 2) {
    std::vector<double> signs;
    for (const int32_t label : data.classes) signs.push_back(label == 1 ? 1 : -1);
    return signs;
  }
  std::vector<double> indicators(data.outputs * data.rows());
  for (size_t row = 0; row < data.rows(); ++row)
    indicators[data.classes[row] * data.rows() + row] = 1;
  return indicators;
}

// About the slope at which the squashed indicators follow the classes' probabilities.
double RankScale(const TrainingData& data) {
  if (data.task == Task::kRegression) return 0;
  return data.outputs == 2 ? 3 : 6;
}

// Sparse features outnumber what a triangle could hold, so this iterates, and has no standard
// errors.
absl::StatusOr<FitResult> FitSparse(const TrainingData& data, std::span<const double> targets,
                                    const FitContext& context) {
  const Design design(data.features);
  const ElasticNetSolution solution = SolveElasticNet(
      design, targets, RowWeights(data.weights, data.rows()), {.max_rounds = 30}, context);
  FITD_ASSIGN_OR_RETURN(
      FitResult fit, MakeLinearFit(data, design, solution.scores, {.rank_scale = RankScale(data)}));
  ReportConvergence(solution.converged, solution.rounds,
                    "a regularized learner suits so many features better", fit.report);
  if (design.terms() > data.rows()) {
    fit.report.warnings.push_back(
        {"ALIASED_TERMS",
         "there are more features than rows, so the data do not determine the coefficients; a "
         "regularized learner suits them better"});
  }
  return fit;
}

absl::StatusOr<FitResult> FitDense(const TrainingData& data, std::span<const double> targets) {
  const Design design(data.features);
  const RowWeights weights(data.weights, data.rows());
  const WeightedRows rows(design, targets, weights);
  ReducedSystem system = Reduce(rows);
  const size_t rank = system.design.terms();
  const double freedom = weights.total() - static_cast<double>(rank);
  // An indicator's errors are far from normal, and their variance differs between rows.
  const bool regression = data.task == Task::kRegression;
  const bool testable = regression && freedom > 0 && data.rows() > rank;
  std::vector<std::optional<double>> unit_errors;
  std::vector<std::pair<std::string, double>> statistics;
  if (testable) {
    unit_errors = StandardErrors(system.design, system.r, rank, 0);
    statistics.emplace_back("degrees_of_freedom", freedom);
  }

  std::vector<LinearScore> scores;
  for (size_t target = 0; target < targets.size() / data.rows(); ++target) {
    const Frame& frame = rows.target_frame(target);
    const std::span<double> rotated = system.r.column(design.terms() + target);
    const double residual_squares = SumOfSquares(rotated.subspan(rank));
    // The first rotated value is the part that the intercept explains.
    const double centered_squares = SumOfSquares(rotated.subspan(1));
    SolveUpper(system.r, rotated.first(rank));
    LinearScore& score =
        scores.emplace_back(UnframeTarget({&rotated[0], &rotated[0] + rank}, frame));

    const auto report = [&](std::string_view name, double value) {
      if (!regression || !std::isfinite(value)) return;
      statistics.emplace_back(
          data.outputs == 1 ? std::string(name) : fmt::format("{}_{}", name, target + 1), value);
    };
    report("r2", 1 - residual_squares / centered_squares);
    if (!testable) continue;
    // Of a row with the mean weight.
    const double deviation = std::sqrt(residual_squares / freedom) / frame.factor;
    report("residual_std_error", deviation * std::sqrt(weights.mean()));
    for (const auto& error : unit_errors) score.std_errors.emplace_back(*error * deviation);
  }

  FITD_ASSIGN_OR_RETURN(FitResult fit,
                        MakeLinearFit(data, system.design, scores, {freedom, RankScale(data)}));
  fit.report.statistics = std::move(statistics);
  fit.report.warnings = std::move(system.warnings);
  return fit;
}

class LeastSquares : public Learner, public LeaveOneOutLearner {
 public:
  FeatureNeeds needs() const override { return {.drop_first_category = true, .sparse = true}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    const double indicators = shape.task == Task::kRegression
                                  ? 0
                                  : static_cast<double>(rows * shape.outputs * sizeof(double));
    return indicators + BytesToReduce(rows, 1 + CountDense(shape.features) + shape.outputs);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    std::vector<double> indicators;
    if (data.task == Task::kClassification) indicators = Indicators(data);
    const std::span<const double> targets = indicators.empty() ? data.targets : indicators;
    return data.features.features().back().sparse ? FitSparse(data, targets, context)
                                                  : FitDense(data, targets);
  }

  // No scaling of a feature changes the predictions of least squares.
  std::vector<double> PredictLeavingOut(const FoldedData& folded,
                                        uint64_t /*seed*/) const override {
    const TrainingData& data = folded.data;
    if (data.task != Task::kRegression) return {};
    const Design design(data.features);
    const RowWeights weights({}, data.rows());
    const WeightedRows rows(design, data.targets, weights);
    ReducedSystem system = Reduce(rows);
    std::vector<LinearScore> scores;
    for (size_t target = 0; target < data.outputs; ++target) {
      const std::span<double> b =
          system.r.column(design.terms() + target).first(system.design.terms());
      SolveUpper(system.r, b);
      scores.push_back(UnframeTarget({b.begin(), b.end()}, rows.target_frame(target)));
    }
    return PredictByLeverage(system.design, system.r, scores, data.targets);
  }
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateLeastSquares(const Params& /*params*/) {
  return std::make_unique<LeastSquares>();
}

}  // namespace

LearnerSpec LinearRegressionSpec() {
  return {
      .name = "linear_regression",
      .summary = "Ordinary least squares, with a standard error and a t test for each coefficient.",
      .traits = {.tasks = {Task::kRegression},
                 .several_targets = true,
                 .row_weights = true,
                 .exact_weights = true,
                 .sparse = true,
                 .explainability = Explainability::kHigh},
      .create = CreateLeastSquares,
      .load = LoadLinearModel,
      .leaner_alternative = "ridge or sgd",
      .if_overfit = {Remedy::Other("use ridge or lasso")},
      .if_underfit = {Remedy::AddStep("polynomial")},
  };
}

LearnerSpec IndicatorRegressionSpec() {
  return {
      .name = "indicator_regression",
      .summary =
          "Least squares on an indicator of each class; it predicts the class with the largest "
          "score.",
      .traits = {.tasks = {Task::kClassification},
                 .row_weights = true,
                 .exact_weights = true,
                 .sparse = true,
                 .explainability = Explainability::kHigh},
      .create = CreateLeastSquares,
      .load = LoadLinearModel,
      .leaner_alternative = "logistic_regression or sgd",
      .if_overfit = {Remedy::Other("use logistic_regression")},
      .if_underfit = {Remedy::Other("use lda"), Remedy::AddStep("polynomial")},
  };
}

}  // namespace fitd
