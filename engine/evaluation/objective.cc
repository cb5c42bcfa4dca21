#include "engine/evaluation/objective.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/evaluation/decision.h"
#include "engine/evaluation/metrics.h"

namespace fitd {
namespace {

// bayes_error is left out: it never looks at the right answers.
std::vector<std::string> MetricsFor(const TrainingPlan& plan) {
  if (!plan.outcome.classifies()) return {"rmse", "mse", "mae", "r2"};
  std::vector<std::string> names = {"log_loss",          "brier",   "accuracy",
                                    "balanced_accuracy", "roc_auc", "pr_auc"};
  if (plan.outcome.positive < 0) {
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
  constexpr std::string_view kLosses[] = {"rmse",     "mse",   "mae",
                                          "log_loss", "brier", "false_positive_rate"};
  const std::vector<std::string> names = MetricsFor(plan);
  const std::string& metric = name.empty() ? names.front() : name;
  if (std::ranges::count(names, metric) > 0)
    return Objective(metric, std::ranges::count(kLosses, metric) == 0);
  if (metric == "cost_sensitive_accuracy" && plan.outcome.positive >= 0) {
    return Error(reason::kInvalidRequest, "the metric {} needs --cost-fp or --cost-fn",
                 Quote(metric));
  }
  return Error(
      reason::kInvalidRequest, "the metric {} does not suit a target of {}; choose from {}",
      Quote(metric),
      plan.outcome.classifies() ? fmt::format("{} classes", plan.outcome.outputs()) : "numbers",
      QuoteAll(names));
}

absl::StatusOr<Mean> Objective::Score(const FoldFitter& fitter, size_t folds,
                                      absl::FunctionRef<Answers(size_t fold)> answers_of) const {
  const TrainingPlan& plan = fitter.plan();
  std::vector<double> scores;
  for (size_t fold = 0; fold < folds; ++fold) {
    const auto score = MeasureOne(name_, plan.outcome, fitter.truth(fold), answers_of(fold),
                                  plan.resolved.spec.decision());
    // Else a model that never answers the positive class would be judged on its luckiest fold.
    if (score || name_ == "precision") scores.push_back(score.value_or(0));
  }
  if (!scores.empty()) return Mean::Of(scores);
  return Error(reason::kUnsuitableData,
               "{} has no value in any fold; choose another --metric, or fewer --folds", name_);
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
