#include <algorithm>

#include "engine/learners/linear/linear_model.h"
#include "engine/learners/linear/logistic_fit.h"
#include "engine/learners/param_rules.h"

namespace fitd {
namespace {

class LogisticRegression : public Learner {
 public:
  explicit LogisticRegression(const LogisticSettings& settings) : settings_(settings) {}

  TrainingLoss LossFor(Task /*task*/) const override { return {RowLoss::kLog}; }

  FeatureNeeds needs() const override {
    return {.drop_first_category = !settings_.penalized, .sparse = settings_.penalized};
  }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    // The design may spill.
    if (settings_.penalized)
      return static_cast<double>(sizeof(double) * shape.outputs * shape.features.size());
    const auto variables =
        static_cast<double>((shape.outputs - 1) * std::min(rows, shape.features.size() + 1));
    return 3 * variables * variables * sizeof(double);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    return FitLogistic(settings_, data, context);
  }

 private:
  LogisticSettings settings_;
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateLogisticRegression(const Params& params) {
  const std::string_view penalty = params.Choice("penalty");
  // As in scikit-learn, a ratio is enough to ask for the elastic net.
  const bool has_ratio = params.Choice("l1_ratio") != "auto";
  const double implied_ratio = penalty == "elasticnet" ? 0.5 : penalty == "l1";
  const double l1_ratio = has_ratio ? params.Number("l1_ratio") : implied_ratio;
  if ((penalty == "l1" || penalty == "none") && l1_ratio != implied_ratio) {
    return Error(reason::kInvalidParameter,
                 "l1_ratio={} conflicts with penalty={}; use penalty=elasticnet", l1_ratio,
                 penalty);
  }
  const LogisticSettings settings{.penalized = penalty != "none",
                                  .l1_ratio = l1_ratio,
                                  .c = params.Number("C"),
                                  .max_iterations = params.Integer("max_iter"),
                                  .tolerance = params.Number("tol")};
  FITD_RETURN_IF_ERROR(RefuseInactive(
      params, {{!settings.penalized, {"C"}, "with penalty=none", "use penalty=l2"}}));
  return std::make_unique<LogisticRegression>(settings);
}

}  // namespace

LearnerSpec LogisticRegressionSpec() {
  return {
      .name = "logistic_regression",
      .summary = "Class probabilities from linear scores, for two classes or many.",
      .traits = {.tasks = {Task::kClassification},
                 .row_weights = true,
                 .exact_weights = true,
                 .sparse = true,
                 .explainability = Explainability::kHigh},
      .params = WithSearchRanges(
          {
              {.name = "penalty",
               .type = ParamType::kChoice,
               .default_value = "l2",
               .choices = {"l2", "l1", "elasticnet", "none"},
               .help = "The kind of regularization: l1 sets weak coefficients to 0, and none gives "
                       "standard errors."},
              {.name = "l1_ratio",
               .type = ParamType::kNumber,
               .default_value = "auto",
               .range = {0, 1},
               .choices = {"auto"},
               .help = "The fraction of the penalty that is L1; auto is 0 for l2, 1 for l1 and 0.5 "
                       "for elasticnet."},
              {.name = "C",
               .type = ParamType::kNumber,
               .default_value = 1.0,
               .range = kPositive,
               .log_scale = true,
               .help = "The inverse regularization strength: smaller values shrink more."},
              {.name = "max_iter",
               .type = ParamType::kInteger,
               .default_value = 100.0,
               .range = {.low = 1},
               .log_scale = true,
               .help = "The maximum number of solver iterations."},
              {.name = "tol",
               .type = ParamType::kNumber,
               .default_value = 1e-4,
               .range = kPositive,
               .log_scale = true,
               .help = "How small the gradient of the mean loss must be for the solver to stop."},
          },
          {{"C", {1e-3, 1000}}}),
      .create = CreateLogisticRegression,
      .load = LoadLinearModel,
      .if_overfit = {Remedy::Lower("C")},
      .if_underfit = {Remedy::Raise("C"), Remedy::AddStep("polynomial")},
  };
}

}  // namespace fitd
