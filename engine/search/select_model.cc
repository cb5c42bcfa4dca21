#include "engine/search/select_model.h"

#include <algorithm>

#include "engine/evaluation/metrics/decision.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/search/automl/automl.h"
#include "engine/search/calibration.h"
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
  std::vector<RowIndex> scored = fitter.AllRows(fitter.count());
  std::vector<double> scores(plan.output_spec.outputs() * scored.size());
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
  return OutOfFoldScores{std::move(scored), std::move(scores)};
}

// From out-of-fold predictions, since a model is too sure of its own training rows.
absl::Status FitDecision(const TrainingPlan& plan, OutOfFoldScores unseen, Choice& choice) {
  const v1::Spec& spec = plan.resolved.spec;
  Labels ground_truth;
  ground_truth.Append(plan.ground_truth, Rows::List(unseen.rows));
  const Predictions predictions = Predictions::Of(unseen.scores, plan.output_spec.outputs());
  if (spec.decision().calibrate()) {
    std::vector<double> weights;
    for (const RowIndex row : unseen.rows)
      weights.push_back(plan.weights.empty() ? 1 : plan.weights[row]);
    choice.calibrator.emplace(FitCalibrator(predictions, ground_truth.classes, weights))
        .Apply(unseen.scores);
  }
  if (!ChoosesThreshold(spec)) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(
      choice.threshold,
      ChooseThreshold(RankedScores::Of(ground_truth, predictions, plan.output_spec.positive),
                      spec.decision()));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Selected> SelectModel(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                     const v1::Splitting& splitting, const WorkContext& context,
                                     const OtherWork& other_work) {
  const v1::Spec& spec = plan.resolved.spec;
  FITD_RETURN_IF_ERROR(CheckDecision(plan.output_spec, spec.decision()));
  const bool calibrates = spec.decision().calibrate();
  const bool fits_decision = calibrates || ChoosesThreshold(spec);
  const double end = fits_decision && !plan.resolved.automl ? 0.6 : 1;
  FITD_ASSIGN_OR_RETURN(Selected selected,
                        plan.resolved.automl
                            ? RunAutoMl(plan, *plan.resolved.automl, rows, splitting, other_work,
                                        context.Part(0, end))
                            : ChooseAndFit(plan, rows, splitting, context.Part(0, end)));
  auto& [choice, fitted] = selected;
  std::ranges::copy(choice.warnings, std::back_inserter(fitted.report.warnings));

  const OutputSpec& output_spec = fitted.pipeline.output_spec;
  if (ChoosesThreshold(spec) && !calibrates && !output_spec.has_probabilities) {
    return Error(reason::kInvalidRequest, "the threshold to choose is a probability, and {}",
                 kNoProbabilities);
  }
  choice.threshold = WithThreshold(output_spec, spec.decision()).threshold;
  if (fits_decision) {
    FITD_ASSIGN_OR_RETURN(
        OutOfFoldScores unseen,
        PredictOutOfFold(
            plan, choice, fitted.rows, splitting,
            context.Part(end, 1, calibrates ? "calibrating" : "choosing a threshold")));
    FITD_RETURN_IF_ERROR(FitDecision(plan, std::move(unseen), choice));
  }
  ApplyDecision(choice, fitted.pipeline);
  FITD_RETURN_IF_ERROR(CheckDecision(output_spec, spec.decision()));
  return selected;
}

}  // namespace fitd
