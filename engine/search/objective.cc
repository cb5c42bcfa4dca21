#include "engine/search/objective.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/evaluation/metrics/reporting.h"
#include "engine/evaluation/tasks/supervised.h"

namespace fitd {

absl::StatusOr<Objective> Objective::Create(const TrainingPlan& plan, const std::string& name) {
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                        EvaluationOf(plan.output_spec).SearchMetrics(plan));
  const std::string& metric = name.empty() ? names.front() : name;
  if (std::ranges::count(names, metric) > 0) return Objective(metric, IsHigherBetter(metric));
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
  // Else a model that never predicts the positive class would be judged on its luckiest fold.
  return MeasureOne(name_, {plan.output_spec, fitter.ground_truth(fold), predictions,
                            plan.resolved.spec.decision()})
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
