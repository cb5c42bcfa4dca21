#include "engine/search/select_model.h"

#include <algorithm>

#include "engine/evaluation/metrics/decision.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/search/automl/automl.h"
#include "engine/search/hyperparameter_search.h"

namespace fitd {
namespace {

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

}  // namespace

absl::StatusOr<Selected> SelectModel(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                     const v1::Splitting& splitting, const WorkContext& context,
                                     const OtherWork& other_work) {
  const v1::Spec& spec = plan.resolved.spec;
  FITD_RETURN_IF_ERROR(CheckDecision(plan.output_spec, spec.decision()));
  const double end = ChoosesThreshold(spec) && !plan.resolved.automl ? 0.6 : 1;
  FITD_ASSIGN_OR_RETURN(Selected selected,
                        plan.resolved.automl
                            ? RunAutoMl(plan, *plan.resolved.automl, rows, splitting, other_work,
                                        context.Part(0, end))
                            : ChooseAndFit(plan, rows, splitting, context.Part(0, end)));
  auto& [choice, fitted] = selected;
  std::ranges::copy(choice.warnings, std::back_inserter(fitted.report.warnings));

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
