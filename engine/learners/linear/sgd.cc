#include <algorithm>

#include <cmath>
#include "engine/learners/linear/gradient_descent.h"

namespace fitd {
namespace {

constexpr double kDefaultAlpha = 1e-4;
constexpr double kDefaultL1Ratio = 0.15;
constexpr double kDefaultPower = 0.5;

class Sgd : public Learner {
 public:
  explicit Sgd(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override { return {.sparse = true}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return sizeof(double) * (static_cast<double>(rows) +
                             7.0 * shape.features.size() * ScoreCount(shape.task, shape.outputs));
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    ParamMap chosen;
    FITD_ASSIGN_OR_RETURN(const DescentPlan plan, Plan(data, context, chosen));
    FITD_ASSIGN_OR_RETURN(FitResult fit, Descend(data, plan, context));
    fit.report.chosen = std::move(chosen);
    return fit;
  }

 private:
  absl::StatusOr<DescentPlan> Plan(const TrainingData& data, const FitContext& context,
                                   ParamMap& chosen) const {
    const auto number = [&](const std::string& name, double if_auto) {
      if (params_.Choice(name).empty()) return params_.Number(name);
      chosen[name] = if_auto;
      return if_auto;
    };
    const bool classifies = data.task == Task::kClassification;
    std::string loss(params_.Choice("loss"));
    if (loss == "auto") chosen["loss"] = loss = classifies ? "log_loss" : "squared_error";
    if (!classifies && !loss.ends_with("_error")) {
      return Error(reason::kInvalidParameter,
                   "loss={} is for classes; for numbers use squared_error or absolute_error", loss);
    }
    const std::string_view penalty = params_.Choice("penalty");
    const double alpha = penalty == "none" ? 0 : params_.Number("alpha");
    const double l1_ratio = penalty == "elasticnet" ? params_.Number("l1_ratio") : penalty == "l1";
    const std::string_view rule = params_.Choice("learning_rate");
    const size_t batch_rows = params_.Choice("batch_size") == "all"
                                  ? data.rows()
                                  : static_cast<size_t>(number(
                                        "batch_size", std::clamp<size_t>(data.rows() / 64, 1, 32)));
    // Settling on the new rows alone would forget the earlier ones, so the steps are as small, and
    // the passes as few, as the new rows' share calls for.
    const auto rows = static_cast<double>(data.rows());
    const double share = rows / (rows + context.parent_rows);
    const double passes = context.parent == nullptr ? 1000 : std::ceil(5 * share);
    return DescentPlan{
        .loss = loss == "log_loss"        ? LinearLoss::kLog
                : loss == "hinge"         ? LinearLoss::kHinge
                : loss == "squared_error" ? LinearLoss::kSquared
                                          : LinearLoss::kAbsolute,
        .l1 = alpha * l1_ratio,
        .l2 = alpha * (1 - l1_ratio),
        .rule = rule == "adagrad"    ? StepRule::kAdaGrad
                : rule == "constant" ? StepRule::kConstant
                : rule == "adaptive" ? StepRule::kAdaptive
                                     : StepRule::kInverseScaling,
        .first_step = number("eta0", (rule == "adagrad" ? 0.5 : 0.01) *
                                         (context.parent == nullptr ? 1 : 0.3 * std::sqrt(share))),
        .power = params_.Number("power_t"),
        .batch_rows = std::min(batch_rows, data.rows()),
        .max_epochs = std::llround(number("max_iter", passes)),
        .tolerance = params_.Number("tol"),
        .patience = params_.Integer("n_iter_no_change"),
        .shuffle = params_.Boolean("shuffle")};
  }

  Params params_;
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateSgd(const Params& params) {
  const std::string_view penalty = params.Choice("penalty");
  if (penalty == "none" && params.Number("alpha") != kDefaultAlpha) {
    return Error(reason::kInvalidParameter, "alpha has no effect with penalty=none");
  }
  if (penalty != "elasticnet" && params.Number("l1_ratio") != kDefaultL1Ratio) {
    return Error(reason::kInvalidParameter, "l1_ratio has no effect without penalty=elasticnet");
  }
  if (params.Choice("learning_rate") != "invscaling" && params.Number("power_t") != kDefaultPower) {
    return Error(reason::kInvalidParameter,
                 "power_t has no effect without learning_rate=invscaling");
  }
  return std::make_unique<Sgd>(params);
}

std::vector<ParamSpec> SgdParams() {
  using enum ParamType;
  constexpr ParamRange kPositive{.low = 0, .excludes_low = true};
  return {
      {"loss",
       kChoice,
       "auto",
       {},
       {"auto", "squared_error", "absolute_error", "log_loss", "hinge"},
       false,
       "What to minimize; auto is log_loss for classes, which alone gives probabilities, and "
       "else squared_error."},
      {"penalty",
       kChoice,
       "l2",
       {},
       {"l2", "l1", "elasticnet", "none"},
       false,
       "How the coefficients are shrunk."},
      {"alpha", kNumber, kDefaultAlpha, {.low = 0}, {}, true, "The penalty's strength."},
      {"l1_ratio",
       kNumber,
       kDefaultL1Ratio,
       {0, 1},
       {},
       false,
       "The share of the elasticnet penalty that is L1."},
      {"batch_size",
       kInteger,
       "auto",
       {.low = 1},
       {"auto", "all"},
       true,
       "The rows behind each step; auto is 32, or fewer in a small table."},
      {"learning_rate",
       kChoice,
       "adagrad",
       {},
       {"adagrad", "constant", "invscaling", "adaptive"},
       false,
       "Steps fitted to each coefficient, of size eta0, of eta0 / step^power_t, or of eta0 "
       "until progress stalls and then smaller."},
      {"eta0",
       kNumber,
       "auto",
       kPositive,
       {"auto"},
       true,
       "The first step's size; auto is 0.5 for adagrad, and else 0.01, or less with "
       "--from."},
      {"power_t", kNumber, kDefaultPower, {0, 1}, {}, false, "How fast invscaling's steps shrink."},
      {"max_iter",
       kInteger,
       "auto",
       {.low = 1},
       {"auto"},
       true,
       "The most passes over the rows; auto is 1,000, or up to 5 with --from."},
      {"tol",
       kNumber,
       1e-4,
       {0, 1},
       {},
       true,
       "The share by which a pass must lower the objective to count as progress."},
      {"n_iter_no_change",
       kInteger,
       3.0,
       {.low = 1},
       {},
       false,
       "The passes without progress after which steps shrink, or training stops."},
      {"shuffle",
       kBoolean,
       true,
       {},
       {},
       false,
       "Whether each pass takes the rows in a new order."},
  };
}

}  // namespace

LearnerSpec SgdSpec() {
  return {
      .name = "sgd",
      .summary = "Linear models by gradient descent on one row, a minibatch or all rows at a time.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression},
                 .several_targets = true,
                 .row_weights = true,
                 .sparse = true,
                 .explainability = Explainability::kHigh,
                 .continues = true},
      .params = WithSearchRanges(SgdParams(), {{"alpha", {1e-6, 1}}}),
      .create = CreateSgd,
      .load = LoadLinearModel,
      .if_overfit = "raise alpha",
      .if_underfit = "lower alpha, or add --step polynomial",
  };
}

}  // namespace fitd
