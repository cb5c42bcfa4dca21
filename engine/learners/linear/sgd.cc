#include <algorithm>

#include <cmath>
#include "engine/learners/linear/gradient_descent.h"
#include "engine/learners/linear/linear_model.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/target_scale.h"

namespace fitd {
namespace {

// Beside the squared error an L1 penalty is in the target's units, and beside the absolute error an
// L2 penalty is in their inverse. Neither part may outweigh 0.0001 on a standardized target.
double DefaultAlpha(const TrainingData& data, std::string_view loss, double l1_ratio) {
  const bool squared = loss == "squared_error";
  if (l1_ratio == (squared ? 0 : 1)) return 1e-4;
  const double unit = squared ? TargetDeviation(data) : 1 / TargetDeviation(data);
  return 1e-4 * (l1_ratio == 0 || l1_ratio == 1 ? unit : std::min(unit, 1.0));
}

class Sgd : public Learner {
 public:
  explicit Sgd(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override { return {.sparse = true}; }

  TrainingLoss LossFor(Task task) const override {
    const std::string_view loss = params_.Choice("loss");
    if (task == Task::kClassification) return {RowLoss::kLog};
    return {loss == "absolute_error" ? RowLoss::kAbsolute : RowLoss::kSquared};
  }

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
    Chooser choose(params_, chosen);
    const bool classifies = data.task == Task::kClassification;
    const auto loss = choose.Value<std::string>("loss", classifies ? "log_loss" : "squared_error");
    if (!classifies && !loss.ends_with("_error")) {
      return Error(reason::kInvalidParameter,
                   "loss={} does not suit a numeric target; use squared_error or absolute_error, "
                   "or set another task",
                   loss);
    }
    const std::string_view penalty = params_.Choice("penalty");
    const double l1_ratio = penalty == "elasticnet" ? params_.Number("l1_ratio") : penalty == "l1";
    const double alpha =
        penalty == "none" ? 0 : choose.Value("alpha", DefaultAlpha(data, loss, l1_ratio));
    const std::string_view rule = params_.Choice("learning_rate");
    const size_t batch_rows =
        params_.Choice("batch_size") == "all"
            ? data.rows()
            : choose.Integer("batch_size", std::clamp<size_t>(data.rows() / 64, 1, 32));
    // Settling on the new rows alone would forget the earlier ones, so the steps are as small, and
    // the passes as few, as the new rows' fraction calls for.
    const auto rows = static_cast<double>(data.rows());
    const double fraction = rows / (rows + context.parent_rows);
    const double passes = context.parent == nullptr ? 1000 : std::ceil(5 * fraction);
    return DescentPlan{.loss = loss == "log_loss"        ? LinearLoss::kLog
                               : loss == "hinge"         ? LinearLoss::kHinge
                               : loss == "squared_error" ? LinearLoss::kSquared
                                                         : LinearLoss::kAbsolute,
                       .l1 = alpha * l1_ratio,
                       .l2 = alpha * (1 - l1_ratio),
                       .rule = rule == "adagrad"    ? StepRule::kAdaGrad
                               : rule == "constant" ? StepRule::kConstant
                               : rule == "adaptive" ? StepRule::kAdaptive
                                                    : StepRule::kInverseScaling,
                       .first_step = choose.Value(
                           "eta0", (rule == "adagrad" ? 0.5 : 0.01) *
                                       (context.parent == nullptr ? 1 : 0.3 * std::sqrt(fraction))),
                       .power = params_.Number("power_t"),
                       .batch_rows = std::min(batch_rows, data.rows()),
                       .max_epochs = std::llround(choose.Value("max_iter", passes)),
                       .tolerance = params_.Number("tol"),
                       .patience = params_.Integer("n_iter_no_change"),
                       .shuffle = params_.Boolean("shuffle")};
  }

  Params params_;
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateSgd(const Params& params) {
  const std::string_view penalty = params.Choice("penalty");
  FITD_RETURN_IF_ERROR(RefuseInactive(
      params, {{penalty == "none", {"alpha"}, "with penalty=none", "use penalty=l2"},
               {penalty != "elasticnet", {"l1_ratio"}, "without penalty=elasticnet", "set that"},
               {params.Choice("learning_rate") != "invscaling",
                {"power_t"},
                "without learning_rate=invscaling",
                "set that"}}));
  return std::make_unique<Sgd>(params);
}

std::vector<ParamSpec> SgdParams() {
  using enum ParamType;
  return {
      {.name = "loss",
       .type = kChoice,
       .default_value = "auto",
       .choices = {"auto", "squared_error", "absolute_error", "log_loss", "hinge"},
       .help = "What to minimize; auto is log_loss for classes, which alone gives probabilities, "
               "and else squared_error."},
      {.name = "penalty",
       .type = kChoice,
       .default_value = "l2",
       .choices = {"l2", "l1", "elasticnet", "none"},
       .help = "The kind of regularization."},
      {.name = "alpha",
       .type = kNumber,
       .default_value = "auto",
       .range = {.low = 0},
       .choices = {"auto"},
       .log_scale = true,
       .help = "The regularization strength; auto is 0.0001, scaled to a numeric target where the "
               "loss and the penalty differ in their units."},
      {.name = "l1_ratio",
       .type = kNumber,
       .default_value = 0.15,
       .range = {0, 1},
       .help = "The fraction of the elasticnet penalty that is L1."},
      {.name = "batch_size",
       .type = kInteger,
       .default_value = "auto",
       .range = {.low = 1},
       .choices = {"auto", "all"},
       .log_scale = true,
       .help = "The number of rows in a minibatch; auto is 32, or fewer in a small table."},
      {.name = "learning_rate",
       .type = kChoice,
       .default_value = "adagrad",
       .choices = {"adagrad", "constant", "invscaling", "adaptive"},
       .help = "The learning rate schedule: adagrad adapts it to each coefficient, constant is "
               "eta0, invscaling is eta0 / step^power_t, and adaptive is eta0 until progress "
               "stalls and then smaller."},
      {.name = "eta0",
       .type = kNumber,
       .default_value = "auto",
       .range = kPositive,
       .choices = {"auto"},
       .log_scale = true,
       .help = "The initial learning rate; auto is 0.5 for adagrad, and else 0.01, or less with "
               "`parent`."},
      {.name = "power_t",
       .type = kNumber,
       .default_value = 0.5,
       .range = {0, 1},
       .help = "The exponent of the invscaling schedule."},
      {.name = "max_iter",
       .type = kInteger,
       .default_value = "auto",
       .range = {.low = 1},
       .choices = {"auto"},
       .log_scale = true,
       .help = "The maximum number of epochs, or passes over the rows; auto is 1,000, or up to 5 "
               "with `parent`."},
      {.name = "tol",
       .type = kNumber,
       .default_value = 1e-4,
       .range = {0, 1},
       .log_scale = true,
       .help = "The fraction by which an epoch must lower the objective to count as progress."},
      {.name = "n_iter_no_change",
       .type = kInteger,
       .default_value = 3.0,
       .range = {.low = 1},
       .help = "The number of epochs without progress after which the learning rate drops, or "
               "training stops."},
      {.name = "shuffle",
       .type = kBoolean,
       .default_value = true,
       .help = "Whether the rows are shuffled before each epoch."},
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
                 .warm_starts = true},
      .params = WithSearchRanges(SgdParams(), {{"alpha", {1e-6, 1}}}),
      .create = CreateSgd,
      .load = LoadLinearModel,
      .if_overfit = {Remedy::Raise("alpha")},
      .if_underfit = {Remedy::Lower("alpha"), Remedy::AddStep("polynomial")},
  };
}

}  // namespace fitd
