#include "engine/evaluation/train.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/evaluation/diagnosis/scorer.h"
#include "engine/evaluation/diagnosis/studies.h"
#include "engine/evaluation/diagnosis/verdict.h"
#include "engine/evaluation/inspection/inspector.h"
#include "engine/evaluation/interval_fit.h"
#include "engine/evaluation/metrics/decision.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/evaluation/tasks/task_evaluation.h"
#include "engine/runtime/explanations/explanation.h"
#include "engine/table/spread_rows.h"
#include "engine/training/model_record.h"
#include "engine/training/split_columns.h"
#include "engine/training/training_summary.h"
#include "engine/training/variants/hyperparameters.h"

namespace fitd {
namespace {

constexpr size_t kReliableHoldoutRows = 30;
constexpr size_t kSummarizedRows = 4096;

std::vector<RowIndex> SummarizedRows(const TrainingPlan& plan, std::span<const RowIndex> rows) {
  Random random(plan.resolved.spec.seed(), kSampleStream);
  return DrawSpread(Rows::List(rows), kSummarizedRows, random);
}

absl::Status CheckHoldout(const TrainingPlan& plan, size_t rows) {
  const v1::Spec& spec = plan.resolved.spec;
  if (spec.refit() && !plan.output_spec.needs_target()) {
    return Error(reason::kInvalidRequest,
                 "`spec.refit` is for a model with a target to learn; `holdout_fraction=0` fits "
                 "any on all rows");
  }
  if (rows == 0 && spec.inspection().ByteSizeLong() > 0) {
    return Error(reason::kInvalidRequest,
                 "segments, partial dependence and a SHAP summary need held-out rows; raise "
                 "`holdout_fraction`");
  }
  return CheckStudies(plan, rows);
}

// The same choice on all rows, with the calibrator and threshold that it has.
absl::StatusOr<FittedPipeline> Refit(const TrainingPlan& plan, const Selected& model,
                                     const WorkContext& context) {
  Choice choice = model.choice;
  // Else a learner that chose to keep its early stopping's fit would still miss some rows.
  Choice::Part& part = choice.parts[0];
  if (const auto refits = model.fitted.report.chosen.find("refit");
      refits != model.fitted.report.chosen.end() && refits->second == ParamValue(false)) {
    part.hyperparameters["refit"] = true;
    FITD_ASSIGN_OR_RETURN(part.resolved, ApplyHyperparameters(plan, part.hyperparameters));
  }
  FITD_ASSIGN_OR_RETURN(FittedPipeline fitted, FitChoice(plan, choice, plan.rows, context));
  std::ranges::copy(choice.warnings, std::back_inserter(fitted.report.warnings));
  return fitted;
}

// A record of all that rests on the held-out rows.
absl::StatusOr<v1::ModelVersion> Judge(const HoldoutFit& fit, std::optional<v1::Evaluation> holdout,
                                       double diagnosed, const WorkContext& context) {
  v1::ModelVersion record;
  if (holdout) {
    *record.mutable_warnings() = holdout->warnings();
    *record.mutable_holdout() = *std::move(holdout);
  }
  FITD_RETURN_IF_ERROR(
      EvaluationOf(fit.plan.output_spec).AddDiagnosis(fit, context.Part(0, diagnosed), record));
  WarnIfIncomplete(AddStudies(fit.plan, fit.model, fit.held_out, context.Part(diagnosed, 1),
                              *record.mutable_diagnosis()),
                   *record.mutable_warnings());
  return record;
}

}  // namespace

absl::Status CheckTraining(const v1::Spec& spec, std::optional<double> holdout_fraction) {
  if (holdout_fraction && !(*holdout_fraction >= 0 && *holdout_fraction < 1)) {
    return Error(reason::kInvalidRequest,
                 "the holdout must be a fraction from 0 to below 1, not {}", *holdout_fraction);
  }
  if (NamesFolds(spec.splitting()) && !HasInnerFolds(spec)) {
    return Error(reason::kInvalidRequest,
                 "`spec.splitting.folds`, `spec.splitting.fold_column`, "
                 "`spec.splitting.validation_fraction` and `spec.splitting.repeats` are for "
                 "`CrossValidate`, or "
                 "for a search; `Train` sets rows aside with `holdout_fraction`");
  }
  if (holdout_fraction == 0 && spec.decision().has_threshold() && Costs::Of(spec.decision()) &&
      spec.search().metric() != "cost_sensitive_accuracy") {
    return Error(
        reason::kInvalidRequest,
        "beside `spec.decision.threshold`, costs only score the held-out rows, and there are none; "
        "leave out the threshold or the costs, or raise `holdout_fraction`");
  }
  return CheckSelection(spec);
}

absl::StatusOr<TrainedModel> Train(const v1::Spec& spec, std::optional<double> holdout_fraction,
                                   const Dataset& dataset, ModelSelector select,
                                   const WorkContext& context, const TrainedModel* parent,
                                   const HoldoutObserver& on_holdout) {
  FITD_RETURN_IF_ERROR(CheckTraining(spec, holdout_fraction));
  const Stopwatch watch;
  context.progress(0, "reading");
  FITD_ASSIGN_OR_RETURN(TrainingPlan plan, PlanTraining(spec, dataset, parent));
  const RowSplit split = SplitForHoldout(plan, holdout_fraction);
  FITD_RETURN_IF_ERROR(CheckHoldout(plan, split.held_out.size()));
  FITD_ASSIGN_OR_RETURN(PlanInspector inspector, PlanInspector::Create(plan, dataset));
  if (holdout_fraction != 0 && split.held_out.size() < kReliableHoldoutRows) {
    plan.warnings.push_back(
        {"SMALL_HOLDOUT",
         fmt::format("only {} could be held out, too few for a reliable score; `CrossValidate` "
                     "scores every row",
                     Count(split.held_out.size(), "row"))});
  }
  const bool refits = spec.refit() && !split.held_out.empty();
  const bool checks_later_rows = MayRelyOnDate(plan) && !split.held_out.empty();
  // Fractions of the work.
  const double judged = !refits ? 1 : HasInnerFolds(spec) ? 0.85 : 0.55;
  const double diagnosed = judged * (AsksForStudies(spec) ? 0.3 : 0.97);
  const double trained = checks_later_rows && !HasInnerFolds(spec) ? diagnosed / 2 : diagnosed;
  const OtherWork other_work{.seconds_spent = watch.seconds(),
                             .rows_to_score = split.held_out.size() + kMaxScoredTrainingRows,
                             .fits = (checks_later_rows ? 1 : 0) + (refits ? 1 : 0)};
  FITD_ASSIGN_OR_RETURN(Selected model, select(plan, split.train, spec.splitting(),
                                               context.Part(0.02, trained), other_work));

  context.progress(trained, "scoring");
  std::vector<double> scores;
  std::optional<v1::Evaluation> holdout;
  if (Pipeline& pipeline = model.fitted.pipeline; !split.held_out.empty()) {
    if (spec.inspection().shap_summary())
      AddBackgrounds(plan.table, Rows::Ascending(SummarizedRows(plan, split.train)), pipeline);
    FITD_ASSIGN_OR_RETURN(v1::Evaluation evaluation,
                          Assess(plan, pipeline, split.held_out, Depth::kFull, &scores));
    FITD_RETURN_IF_ERROR(std::move(inspector).Inspect(split.held_out, pipeline.output_spec, scores,
                                                      pipeline.baseline, &pipeline, evaluation));
    holdout = std::move(evaluation);
  }
  const HoldoutFit fit{plan, model, split.held_out, scores};
  FITD_ASSIGN_OR_RETURN(v1::ModelVersion evidence,
                        Judge(fit, std::move(holdout), (diagnosed - trained) / (judged - trained),
                              context.Part(trained, judged)));
  FITD_ASSIGN_OR_RETURN(HeldOutErrors errors,
                        FitIntervals(fit, context.Part(judged, judged, "fitting intervals")));
  if (on_holdout) on_holdout(model.fitted.pipeline, split.held_out);
  if (refits) {
    evidence.mutable_provenance()->set_rows_before_refit(model.fitted.rows.size() +
                                                         model.fitted.unlabelled.size());
    FITD_ASSIGN_OR_RETURN(model.fitted, Refit(plan, model, context.Part(judged, 1, "refitting")));
  }

  TrainedModel result{DescribeFit(plan, model.fitted), std::move(model.fitted.pipeline)};
  v1::ModelVersion& record = result.record;
  record.MergeFrom(evidence);
  if (holdout_fraction) record.mutable_provenance()->set_holdout_fraction(*holdout_fraction);
  record.mutable_trials()->Assign(model.choice.trials.begin(), model.choice.trials.end());
  if (model.choice.summary) *record.mutable_search() = *model.choice.summary;
  result.pipeline.held_out_errors = std::move(errors);
  const std::vector<RowIndex>& rows = refits ? plan.rows : split.train;
  SummarizeTraining(plan, rows, Rows::Ascending(SummarizedRows(plan, rows)), scores, result);
  return result;
}

}  // namespace fitd
