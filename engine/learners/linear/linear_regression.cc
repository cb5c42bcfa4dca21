#include <cmath>
#include <numeric>

#include "engine/learners/learner.h"
#include "engine/learners/linear/least_squares.h"
#include "engine/learners/linear/linear_model.h"
#include "engine/math/decompositions.h"

namespace fitd {
namespace {

double SumOfSquares(std::span<const double> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

class LinearRegression : public Learner {
 public:
  FeatureNeeds needs() const override { return {.drop_first_level = true}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return BytesToReduce(rows, 1 + shape.features.size() + shape.outputs);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& /*context*/) const override {
    const Design design(data.features);
    const RowWeights weights(data.weights, data.rows());
    const WeightedRows rows(design, data.targets, weights);
    ReducedSystem system = Reduce(rows);
    const size_t rank = system.design.terms();
    const double freedom = weights.total() - static_cast<double>(rank);
    const bool testable = freedom > 0 && data.rows() > rank;
    const std::vector<std::optional<double>> unit_errors =
        StandardErrors(system.design, system.r, rank, 0);

    std::vector<LinearScore> scores(data.outputs);
    std::vector<std::pair<std::string, double>> statistics;
    if (testable) statistics.emplace_back("degrees_of_freedom", freedom);
    for (size_t target = 0; target < data.outputs; ++target) {
      const Frame& frame = rows.target_frame(target);
      const std::span<double> rotated = system.r.column(design.terms() + target);
      const double residual_squares = SumOfSquares(rotated.subspan(rank));
      // The first rotated value is the part that the intercept explains.
      const double centered_squares = SumOfSquares(rotated.subspan(1));

      LinearScore& score = scores[target];
      SolveUpper(system.r, rotated.first(rank));
      for (const double b : rotated.first(rank)) score.coefficients.push_back(b / frame.factor);
      score.coefficients[0] += frame.shift;

      const auto report = [&](std::string_view name, double value) {
        if (!std::isfinite(value)) return;
        statistics.emplace_back(
            data.outputs == 1 ? std::string(name) : fmt::format("{}_{}", name, target + 1), value);
      };
      report("r_squared", 1 - residual_squares / centered_squares);
      if (!testable) continue;
      // Of a row with the mean weight.
      const double deviation = std::sqrt(residual_squares / freedom) / frame.factor;
      report("residual_std_error", deviation * std::sqrt(weights.mean()));
      for (const auto& error : unit_errors) score.std_errors.emplace_back(*error * deviation);
    }

    FITD_ASSIGN_OR_RETURN(FitResult fit, MakeLinearFit(data, system.design, scores, freedom));
    fit.report.statistics = std::move(statistics);
    fit.report.warnings = std::move(system.warnings);
    return fit;
  }
};

}  // namespace

LearnerSpec LinearRegressionSpec() {
  return {
      .name = "linear_regression",
      .summary = "Least squares, with a standard error and a t test for each coefficient.",
      .traits = {.tasks = {Task::kRegression},
                 .several_targets = true,
                 .row_weights = true,
                 .exact_weights = true},
      .create = [](const Params&) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<LinearRegression>();
      },
      .load = LoadLinearModel,
  };
}

}  // namespace fitd
