#include <algorithm>
#include <cmath>

#include "engine/learners/early_stopping.h"
#include "engine/learners/families.h"
#include "engine/learners/learner.h"
#include "engine/learners/trees/boosting/booster.h"
#include "engine/learners/trees/boosting/boosting_params.h"
#include "engine/learners/trees/boosting/regression_losses.h"
#include "engine/learners/trees/boosting/vector_leaf_loss.h"
#include "engine/learners/trees/scoring/boosted_model.h"
#include "engine/learners/trees/scoring/forest_prefixes.h"

namespace fitd {
namespace {

std::unique_ptr<BoostingLoss> MakeLoss(const BoostingPlan& plan, const TrainingData& data) {
  if (plan.objective == "regression") return MakeSquaredLoss(data);
  if (plan.objective == "regression_l1") return MakeQuantileLoss(data, 0.5, 2);
  if (plan.objective == "quantile") return MakeQuantileLoss(data, plan.alpha, 1);
  if (plan.objective == "huber") return MakeHuberLoss(data, plan.alpha);
  if (plan.deviance) return MakeDevianceLoss(data, plan.deviance->variance_power());
  if (plan.vector_leaves) return MakeVectorLeafLoss(data, plan.rules.growth.split, plan.rules.seed);
  return MakeLogLoss(data);
}

// Adds rounds until the held-out loss stops falling. Reports the best of them.
FitReport BoostWithEarlyStopping(Booster& booster, const BoostingPlan& plan,
                                 absl::FunctionRef<void(double)> progress) {
  FitReport report{.stop_reason = StopReason::kIterationLimit};
  // Where the target can be fitted exactly the loss falls for ever, by less and less. So an
  // improvement is a fall by a fraction of the present loss, and by a smaller one of the first.
  const double first = booster.HeldOutLoss();
  EarlyStopping stopping({static_cast<int64_t>(plan.patience), 3e-4, 3e-5 * first}, first);
  for (size_t round = 1; round <= plan.rounds && !stopping.should_stop(); ++round) {
    booster.AddRound();
    if (stopping.Add(report.validation_losses.emplace_back(booster.HeldOutLoss()))) {
      report.iterations = static_cast<int64_t>(round);
      report.importances = booster.Importances();
    }
    progress(static_cast<double>(round) / static_cast<double>(plan.rounds));
  }
  if (stopping.should_stop()) report.stop_reason = StopReason::kEarlyStopping;
  return report;
}

// Grows the forest that `plan` asks for, and fills in `report`.
Forest Boost(const TrainingData& data, const BoostingPlan& plan, const FitContext& context,
             FitReport& report) {
  // The fewest rows in a leaf decide only which sparse features are worth keeping.
  const size_t min_rows =
      data.features.features().back().sparse ? plan.rules.growth.split.min_child_samples : 1;
  const auto bins = SharedWork::Get<BinnedFeatures>(
      context, fmt::format("bins {} {}", plan.max_bin, min_rows), [&] {
        return std::make_shared<const BinnedFeatures>(data.features, plan.max_bin, min_rows);
      });
  const BinnedFeatures& binned = *bins;
  const std::unique_ptr<BoostingLoss> loss = MakeLoss(plan, data);
  report = {.stop_reason = StopReason::kIterationLimit,
            .iterations = static_cast<int64_t>(plan.rounds)};
  double done = 0;
  if (plan.patience > 0) {
    done = plan.refit ? 0.5 : 1;
    Booster booster(binned, data.weights, *loss, plan.rules, plan.split.held_out);
    report = BoostWithEarlyStopping(booster, plan,
                                    [&](double fraction) { context.Checkpoint(fraction * done); });
    double weight = 0;
    for (const RowIndex row : plan.split.held_out) weight += data.weight(row);
    for (double& sum : report.validation_losses) sum *= loss->loss_unit() / weight;
    if (!plan.refit) return std::move(booster).TakeForest(report.iterations);
  }
  Booster booster(binned, data.weights, *loss, plan.rules, {});
  const auto rounds = static_cast<double>(report.iterations);
  for (int64_t round = 1; round <= report.iterations; ++round) {
    booster.AddRound();
    context.Checkpoint(done + (1 - done) * static_cast<double>(round) / rounds);
  }
  report.importances = booster.Importances();
  return std::move(booster).TakeForest(report.iterations);
}

class GradientBoosting : public Learner, public PathLearner {
 public:
  explicit GradientBoosting(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override {
    return {
        .native_categories = true, .native_missing = true, .standardized = false, .sparse = true};
  }

  TrainingLoss LossFor(Task task) const override {
    if (task == Task::kClassification) return {RowLoss::kLog};
    const std::string_view objective = params_.Choice("objective");
    if (objective == "quantile") return {RowLoss::kPinball, params_.Number("alpha")};
    if (objective == "regression_l1" || objective == "huber") return {RowLoss::kAbsolute};
    return DevianceNamed(objective, params_.Number("tweedie_variance_power"))
        .value_or(TrainingLoss());
  }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    const size_t per_score = sizeof(double) + (HasVectorLeaves(params_, shape) ? sizeof(float) : 0);
    const size_t per_row = 2 * CountDense(shape.features) + sizeof(GradientSum) + sizeof(uint16_t) +
                           ScoreCount(shape) * per_score;
    return static_cast<double>(rows) * static_cast<double>(per_row);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    if (data.rows() > GradientScale::kMaxRows) {
      return Error(reason::kLimitExceeded,
                   "gradient_boosting takes at most {} rows, not {}; train on a sample",
                   GradientScale::kMaxRows, data.rows());
    }
    if (!std::isfinite(TotalWeight(data))) {
      return Error(reason::kUnsuitableData,
                   "the sum of the weights is too large for a double; scale them down");
    }
    FITD_ASSIGN_OR_RETURN(BoostingPlan plan, PlanBoosting(params_, data, context.seed));
    FitReport report;
    Forest forest = Boost(data, plan, context, report);
    FITD_RETURN_IF_ERROR(CheckBounded(forest));
    context.Checkpoint(1);
    report.chosen = std::move(plan.chosen);
    if (const auto rounds = report.chosen.find("n_estimators"); rounds != report.chosen.end()) {
      rounds->second = static_cast<double>(report.iterations);
    }
    report.warnings = std::move(plan.warnings);
    return FitResult{
        std::make_unique<BoostedModel>(data.task, std::move(forest), LinkFor(data.task)),
        std::move(report)};
  }

  // Early stopping would choose the rounds by itself.
  std::string_view path_param() const override {
    const bool may_stop =
        params_.Choice("early_stopping_rounds") == "auto"
            ? params_.Choice("validation_fraction") != "auto" || params_.Choice("refit") != "auto"
            : params_.Integer("early_stopping_rounds") > 0;
    return may_stop ? "" : "n_estimators";
  }

  absl::StatusOr<PathPredictor> FitPath(const TrainingData& data, const FitContext& context,
                                        std::span<const double> values) const override {
    FITD_ASSIGN_OR_RETURN(
        const FitResult fit,
        GradientBoosting(params_.With("n_estimators", values.back())).Fit(data, context));
    const Forest& forest = static_cast<const BoostedModel&>(*fit.model).forest();
    std::vector<size_t> trees(values.begin(), values.end());
    for (size_t& count : trees) count *= forest.trees_per_round();
    return PredictAtPrefixes(
        forest, std::move(trees), data.outputs,
        [task = data.task, link = LinkFor(data.task), scores = forest.outputs()](
            size_t, size_t rows, std::span<double> out) {
          BoostedModel::Finish(task, link, scores, rows, out);
        });
  }

 private:
  BoostedModel::Link LinkFor(Task task) const {
    return LossFor(task).is_deviance() ? BoostedModel::Link::kExponential
                                       : BoostedModel::Link::kNone;
  }

  Params params_;
};

}  // namespace

LearnerSpec GradientBoostingSpec() {
  return {
      .name = "gradient_boosting",
      .summary =
          "Gradient-boosted trees: a sum of many small trees, each fitted to the errors of those "
          "before it.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression},
                 .row_weights = true,
                 .sparse = true,
                 .column_options = {"monotonic"}},
      .params = WithSearchRanges(BoostingParams(), {{"learning_rate", {0.02, 0.2}},
                                                    {"num_leaves", {4, 128}},
                                                    {"min_child_samples", {2, 60}},
                                                    {"colsample_bytree", {0.3, 1}}}),
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        FITD_RETURN_IF_ERROR(CheckBoostingParams(params));
        return std::make_unique<GradientBoosting>(params);
      },
      .load = BoostedModel::Load,
      .if_overfit = {Remedy::Lower("num_leaves"), Remedy::Lower("learning_rate"),
                     Remedy::Raise("min_child_samples")},
      .if_underfit = {Remedy::RunLonger("n_estimators"), Remedy::Raise("num_leaves"),
                      Remedy::Raise("max_depth")},
  };
}

}  // namespace fitd
