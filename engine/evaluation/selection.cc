#include "engine/evaluation/selection.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/evaluation/auto/auto_search.h"
#include "engine/evaluation/decision.h"
#include "engine/evaluation/row_timing.h"
#include "engine/evaluation/sampler.h"
#include "engine/evaluation/search.h"
#include "engine/evaluation/splits.h"
#include "engine/pipeline/auto_spec.h"

namespace fitd {
namespace {

constexpr double kMaxSeconds = 7 * 24 * 3600;

bool ChoosesThreshold(const v1::Spec& spec) {
  return Costs::Of(spec.decision()) && !spec.decision().has_threshold();
}

absl::StatusOr<Selected> ChooseAndFit(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                      const v1::Splitting& splitting, const WorkContext& context) {
  Choice choice{{{1, {}, plan.resolved}}};
  const double searched = plan.resolved.spec.has_search() ? 0.85 : 0;
  if (plan.resolved.spec.has_search()) {
    FITD_ASSIGN_OR_RETURN(Folds folds, Folds::Make(plan, rows, splitting));
    FoldFitter fitter(plan, std::move(folds));
    FITD_ASSIGN_OR_RETURN(choice, Search(fitter, context.Part(0, searched)));
    std::ranges::copy(fitter.folds().warnings(), std::back_inserter(choice.warnings));
  }
  FITD_ASSIGN_OR_RETURN(FittedPipeline fitted,
                        FitChoice(plan, choice, rows, context.Part(searched, 1)));
  return Selected{std::move(choice), std::move(fitted)};
}

absl::StatusOr<OutOfFoldScores> PredictOutOfFold(const TrainingPlan& plan, const Choice& choice,
                                                 std::span<const RowIndex> rows,
                                                 const v1::Splitting& splitting,
                                                 const WorkContext& context) {
  if (choice.out_of_fold) return *choice.out_of_fold;
  FITD_ASSIGN_OR_RETURN(Folds folds, Folds::Make(plan, rows, splitting));
  FoldFitter fitter(plan, std::move(folds));
  Labels ground_truth = fitter.AllLabels(fitter.count());
  std::vector<double> scores(plan.output_spec.outputs() * ground_truth.rows());
  double done = 0;
  for (const Choice::Part& part : choice.parts) {
    FITD_ASSIGN_OR_RETURN(const auto predictions,
                          fitter.Predict(part.resolved, {}, 0, fitter.count(),
                                         context.Part(done, done + part.weight)));
    done += part.weight;
    auto sum = scores.begin();
    for (const FoldPredictions& fold : predictions) {
      for (const double score : fold.scores) *sum++ += part.weight * score;
    }
  }
  return OutOfFoldScores{std::move(ground_truth), std::move(scores)};
}

void CheckPredictionTime(const TrainingPlan& plan, FittedPipeline& fitted) {
  const ParamMap& params = plan.resolved.learner.params;
  const auto hyperparameter = params.find("max_prediction_microseconds");
  if (hyperparameter == params.end() || !std::holds_alternative<double>(hyperparameter->second))
    return;
  const double taken = MicrosecondsPerRow(plan.table, fitted.rows, [&](const Table& one) {
    fitted.pipeline.Score(one, Rows::All(1)).IgnoreError();
  });
  fitted.report.statistics.emplace_back("prediction_microseconds", taken);
  if (taken <= std::get<double>(hyperparameter->second)) return;
  fitted.report.warnings.push_back(
      {"PREDICTION_TOO_SLOW",
       fmt::format(
           "the model of all rows took {:.3g} microseconds for a row, more than its folds' had "
           "suggested; train again with a lower max_prediction_microseconds",
           taken)});
}

}  // namespace

absl::Status CheckSelection(const v1::Spec& spec) {
  const v1::Search& search = spec.search();
  if (!v1::SearchMethod_IsValid(search.method())) {
    return Error(reason::kInvalidRequest, "there is no search method {}",
                 static_cast<int>(search.method()));
  }
  if (search.has_trials() &&
      (search.trials() < 1 || static_cast<size_t>(search.trials()) > kMaxTrials)) {
    return Error(reason::kInvalidRequest, "a search may have from 1 to {} trials, not {}",
                 kMaxTrials, search.trials());
  }
  if (const auto seconds = TimeLimitOf(search);
      seconds && !(*seconds > 0 && *seconds <= kMaxSeconds)) {
    return Error(reason::kInvalidRequest,
                 "the time limit must be above 0 and at most {} seconds, not {}", kMaxSeconds,
                 *seconds);
  }
  if (spec.learner() == kAutoLearner &&
      (search.method() != v1::SEARCH_METHOD_UNSPECIFIED || !search.space().empty())) {
    return Error(reason::kInvalidRequest,
                 "auto picks its own trials; leave out `spec.search.method` and "
                 "`spec.search.space`, or name a learner");
  }
  return CheckDecision({Task::kClassification, {}, {"", ""}}, spec.decision());
}

bool HasInnerFolds(const v1::Spec& spec) {
  return spec.has_search() || spec.learner() == kAutoLearner || ChoosesThreshold(spec);
}

absl::StatusOr<Selected> Select(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                const v1::Splitting& splitting, const WorkContext& context,
                                const OtherWork& other_work) {
  const v1::Spec& spec = plan.resolved.spec;
  FITD_RETURN_IF_ERROR(CheckDecision(plan.output_spec, spec.decision()));
  const bool is_auto = spec.learner() == kAutoLearner;
  const double end = ChoosesThreshold(spec) && !is_auto ? 0.6 : 1;
  FITD_ASSIGN_OR_RETURN(
      Selected selected,
      is_auto ? SearchAmongLearners(plan, rows, splitting, other_work, context.Part(0, end))
              : ChooseAndFit(plan, rows, splitting, context.Part(0, end)));
  auto& [choice, fitted] = selected;
  std::ranges::copy(choice.warnings, std::back_inserter(fitted.report.warnings));
  CheckPredictionTime(plan, fitted);

  OutputSpec& output_spec = fitted.pipeline.output_spec;
  if (ChoosesThreshold(spec) && !output_spec.has_probabilities) {
    return Error(reason::kInvalidRequest, "costs choose a threshold of probability, and {}",
                 kNoProbabilities);
  }
  FITD_RETURN_IF_ERROR(CheckDecision(output_spec, spec.decision()));
  output_spec = WithThreshold(output_spec, spec.decision());
  if (ChoosesThreshold(spec)) {
    // A model is too sure of its own training rows.
    FITD_ASSIGN_OR_RETURN(const OutOfFoldScores unseen,
                          PredictOutOfFold(plan, choice, fitted.rows, splitting,
                                           context.Part(end, 1, "choosing a threshold")));
    output_spec.threshold =
        CheapestThreshold(RankedScores::Of(unseen.ground_truth, Predictions::Of(unseen.scores, 2),
                                           plan.output_spec.positive),
                          Costs::Of(spec.decision()).value_or(Costs{1, 1}));
  }
  return selected;
}

}  // namespace fitd
