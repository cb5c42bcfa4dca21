#include "engine/evaluation/train.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/evaluation/diagnosis/scorer.h"
#include "engine/evaluation/diagnosis/studies.h"
#include "engine/evaluation/diagnosis/verdict.h"
#include "engine/evaluation/metrics/decision.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/evaluation/tasks/task_evaluation.h"
#include "engine/table/spread_rows.h"
#include "engine/training/model_record.h"
#include "engine/training/split_columns.h"
#include "engine/training/training_summary.h"

namespace fitd {
namespace {

constexpr size_t kReliableHoldoutRows = 30;
constexpr size_t kSummarizedRows = 4096;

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
                                   const WorkContext& context, const TrainedModel* parent) {
  FITD_RETURN_IF_ERROR(CheckTraining(spec, holdout_fraction));
  const Stopwatch watch;
  context.progress(0, "reading");
  FITD_ASSIGN_OR_RETURN(TrainingPlan plan, PlanTraining(spec, dataset, parent));
  const RowSplit split = SplitForHoldout(plan, holdout_fraction);
  FITD_RETURN_IF_ERROR(CheckStudies(plan, split.held_out.size()));
  if (holdout_fraction != 0 && split.held_out.size() < kReliableHoldoutRows) {
    plan.warnings.push_back(
        {"SMALL_HOLDOUT",
         fmt::format("only {} could be held out, too few for a reliable score; `CrossValidate` "
                     "scores every row",
                     Count(split.held_out.size(), "row"))});
  }
  const bool may_refit = MayRelyOnDate(plan) && !split.held_out.empty();
  const double diagnosed = AsksForStudies(spec) ? 0.3 : 0.97;
  const double trained = may_refit && !HasInnerFolds(spec) ? diagnosed / 2 : diagnosed;
  const OtherWork other_work{.seconds_spent = watch.seconds(),
                             .rows_to_score = split.held_out.size() + kMaxScoredTrainingRows,
                             .fits = may_refit ? 1 : 0};
  FITD_ASSIGN_OR_RETURN(Selected model, select(plan, split.train, spec.splitting(),
                                               context.Part(0.02, trained), other_work));

  context.progress(trained, "scoring");
  const Pipeline& pipeline = model.fitted.pipeline;
  v1::ModelVersion record = DescribeFit(plan, model.fitted);
  if (holdout_fraction) record.mutable_provenance()->set_holdout_fraction(*holdout_fraction);
  record.mutable_trials()->Assign(model.choice.trials.begin(), model.choice.trials.end());
  if (model.choice.summary) *record.mutable_search() = *model.choice.summary;
  std::vector<double> scores;
  if (!split.held_out.empty()) {
    FITD_ASSIGN_OR_RETURN(*record.mutable_holdout(),
                          Assess(plan, pipeline, split.held_out, Depth::kFull, &scores));
    record.mutable_warnings()->MergeFrom(record.holdout().warnings());
  }
  FITD_RETURN_IF_ERROR(EvaluationOf(plan.output_spec)
                           .AddDiagnosis({plan, model, split.held_out, scores},
                                         context.Part(trained, diagnosed), record));
  WarnIfIncomplete(AddStudies(plan, model, split.held_out, context.Part(diagnosed, 1),
                              *record.mutable_diagnosis()),
                   *record.mutable_warnings());

  TrainedModel result{std::move(record), std::move(model.fitted.pipeline)};
  result.pipeline.held_out_errors =
      HeldOutErrors::Of(result.pipeline.output_spec, LabelsOfRows(plan, split.held_out), scores);
  Random random(plan.resolved.spec.seed(), kSampleStream);
  const std::vector<RowIndex> sample = DrawSpread(Rows::List(split.train), kSummarizedRows, random);
  SummarizeTraining(plan, split.train, Rows::Ascending(sample), scores, result);
  return result;
}

}  // namespace fitd
