#include <algorithm>
#include <cmath>

#include "engine/learners/families.h"
#include "engine/learners/learner.h"
#include "engine/learners/trees/boosting/boosting_params.h"
#include "engine/learners/trees/boosting/boosting_runs.h"
#include "engine/learners/trees/boosting/distributed_boosting.h"
#include "engine/learners/trees/scoring/boosted_model.h"
#include "engine/learners/trees/scoring/forest_prefixes.h"

namespace fitd {
namespace {

absl::Status CheckBoostable(const TrainingData& data) {
  if (data.rows() > GradientScale::kMaxRows) {
    return Error(reason::kLimitExceeded,
                 "gradient_boosting takes at most {} rows, not {}; train on a sample",
                 GradientScale::kMaxRows, data.rows());
  }
  if (std::isfinite(TotalWeight(data))) return absl::OkStatus();
  return Error(reason::kUnsuitableData,
               "the sum of the weights is too large for a double; scale them down");
}

class GradientBoosting : public Learner, public PathLearner, public StagedLearner {
 public:
  explicit GradientBoosting(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override {
    return {.native_categories = true,
            .native_missing = true,
            .standardized = false,
            .sparse = true,
            .target_statistics = StopsEarly(params_)};
  }

  TrainingLoss LossFor(Task task) const override {
    if (task == Task::kClassification) return {RowLoss::kLog};
    const std::string_view objective = params_.Choice("objective");
    if (objective == "quantile") return {RowLoss::kPinball, params_.Number("alpha")};
    if (objective == "regression_l1" || objective == "huber") return {RowLoss::kAbsolute};
    return DevianceNamed(objective, params_.Number("tweedie_variance_power"))
        .value_or(TrainingLoss());
  }

  // The bins may spill, and so may the scores of several classes.
  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    const size_t per_score = HasVectorLeaves(params_, shape) ? sizeof(float) : 0;
    const size_t per_value = params_.Boolean("linear_tree") ? sizeof(float) : 0;
    const size_t per_row = per_value * CountDense(shape.features) + sizeof(NarrowSum) +
                           sizeof(uint16_t) + sizeof(double) + ScoreCount(shape) * per_score;
    return static_cast<double>(rows) * static_cast<double>(per_row);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    FITD_RETURN_IF_ERROR(CheckBoostable(data));
    FITD_ASSIGN_OR_RETURN(const BoostingPlan plan, PlanBoosting(params_, data, context.seed));
    FITD_ASSIGN_OR_RETURN(FitResult fit,
                          (context.run_on_ranks ? BoostOnRanks : Boost)(data, plan, context));
    context.Checkpoint(1);
    return fit;
  }

  absl::StatusOr<std::unique_ptr<StagedFit>> Start(const TrainingData& data,
                                                   const FitContext& context,
                                                   const FeatureSource& held_out) const override {
    constexpr size_t kMostRounds = 10'000;
    FITD_RETURN_IF_ERROR(CheckBoostable(data));
    FITD_ASSIGN_OR_RETURN(
        BoostingPlan plan,
        PlanBoosting(params_.With("early_stopping_rounds", 0.0), data, context.seed));
    if (!params_.IsSet("n_estimators")) plan.rounds = kMostRounds;
    return BoostInStages(data, std::move(plan), context, held_out);
  }

  // Early stopping would choose the rounds by itself.
  std::string_view path_param() const override {
    return StopsEarly(params_.With("n_estimators", 1.0)) ? "" : "n_estimators";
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
