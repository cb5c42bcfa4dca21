#include "engine/evaluation/objective.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/evaluation/assessment.h"
#include "engine/evaluation/decision.h"
#include "engine/evaluation/metrics.h"

namespace fitd {
namespace {

std::vector<std::string> MetricsWithoutAnswers(const TrainingPlan& plan) {
  const Task task = plan.output_spec.task;
  const bool labelled = !plan.output_spec.labels.empty();
  if (task == Task::kPolicy) return {"policy_value", "bellman_rmse"};
  if (task == Task::kProjection) return {"reconstruction_error", "explained_variance"};
  if (task == Task::kOutliers)
    return labelled ? std::vector<std::string>{"roc_auc", "pr_auc"} : std::vector<std::string>();
  std::vector<std::string> names = {"silhouette", "inertia"};
  if (task == Task::kDensity) names = {"log_likelihood", "silhouette"};
  if (labelled) names.insert(names.end(), {"adjusted_rand_index", "normalized_mutual_info"});
  return names;
}

// bayes_error is left out: it never looks at the right answers.
std::vector<std::string> MetricsFor(const TrainingPlan& plan) {
  if (plan.output_spec.task == Task::kRegression) {
    std::vector<std::string> names = {"rmse", "mse", "mae", "r2"};
    const std::string trained = MetricOf(plan.output_spec.loss.kind, plan.output_spec);
    std::erase(names, trained);
    names.insert(names.begin(), trained);
    return names;
  }
  if (!plan.output_spec.classifies()) return MetricsWithoutAnswers(plan);
  std::vector<std::string> names = {"log_loss",          "brier",   "accuracy",
                                    "balanced_accuracy", "roc_auc", "pr_auc"};
  if (plan.output_spec.positive < 0) {
    names.insert(names.end(), {"precision_macro", "recall_macro", "f1_macro", "precision_micro",
                               "recall_micro", "f1_micro"});
    return names;
  }
  names.insert(names.end(), {"precision", "recall", "specificity", "false_positive_rate", "f1"});
  if (Costs::Of(plan.resolved.spec.decision())) names.emplace_back("cost_sensitive_accuracy");
  return names;
}

}  // namespace

absl::StatusOr<Objective> Objective::Create(const TrainingPlan& plan, const std::string& name) {
  constexpr std::string_view kLosses[] = {"rmse",         "mse",
                                          "mae",          "log_loss",
                                          "brier",        "false_positive_rate",
                                          "inertia",      "reconstruction_error",
                                          "bellman_rmse", "pinball_loss"};
  const std::vector<std::string> names = MetricsFor(plan);
  if (names.empty()) {
    return Error(reason::kInvalidRequest,
                 "nothing tells a better model of outliers from a worse; name a column that marks "
                 "known ones with `spec.targets`");
  }
  const std::string& metric = name.empty() ? names.front() : name;
  if (std::ranges::count(names, metric) > 0)
    return Objective(metric, std::ranges::count(kLosses, metric) == 0);
  if (metric == "cost_sensitive_accuracy" && plan.output_spec.positive >= 0) {
    return Error(reason::kInvalidRequest,
                 "the metric {} needs `spec.decision.false_positive_cost` or "
                 "`spec.decision.false_negative_cost`",
                 Quote(metric));
  }
  return Error(reason::kInvalidRequest, "the metric {} does not suit {}; choose from {}",
               Quote(metric),
               plan.output_spec.classifies() ? fmt::format("{} classes", plan.output_spec.outputs())
                                             : std::string(NameOf(plan.output_spec.task)),
               QuoteAll(names));
}

double Objective::ScoreFold(const FoldFitter& fitter, size_t fold,
                            const Predictions& predictions) const {
  const TrainingPlan& plan = fitter.plan();
  // Else a model that never answers the positive class would be judged on its luckiest fold.
  return MeasureOne(name_, plan.output_spec, fitter.ground_truth(fold), predictions,
                    plan.resolved.spec.decision())
      .value_or(name_ == "precision" ? 0 : NAN);
}

absl::StatusOr<Mean> Objective::Score(
    const FoldFitter& fitter, size_t folds,
    absl::FunctionRef<Predictions(size_t fold)> predictions_of) const {
  std::vector<double> scores(folds);
  for (size_t fold = 0; fold < folds; ++fold)
    scores[fold] = ScoreFold(fitter, fold, predictions_of(fold));
  return Average(std::move(scores));
}

absl::StatusOr<double> Objective::FitAndScore(const FoldFitter& fitter, size_t fold,
                                              const ResolvedSpec& resolved,
                                              const WorkContext& context) const {
  const TrainingPlan& plan = fitter.plan();
  const RowSplit split = fitter.folds().Split(fold);
  FITD_ASSIGN_OR_RETURN(const FittedPipeline fitted,
                        FitPipeline(plan, resolved, split.train, context.ForFit(plan)));
  FITD_ASSIGN_OR_RETURN(const v1::Evaluation found,
                        Assess(plan, fitted.pipeline, split.held_out, Depth::kMetrics));
  return found.metrics().contains(name_) ? found.metrics().at(name_) : NAN;
}

absl::StatusOr<Mean> Objective::Average(std::vector<double> scores) const {
  std::erase_if(scores, [](double score) { return std::isnan(score); });
  if (!scores.empty()) return Mean::Of(scores);
  return Error(reason::kUnsuitableData,
               "{} has no value in any fold; choose another `spec.search.metric`, or fewer "
               "`spec.splitting.folds`",
               name_);
}

v1::SearchSummary Objective::Summarize(size_t folds, double score) const {
  v1::SearchSummary summary;
  summary.set_metric(name_);
  summary.set_higher_is_better(higher_is_better_);
  summary.set_folds(folds);
  summary.set_score(score);
  return summary;
}

}  // namespace fitd
