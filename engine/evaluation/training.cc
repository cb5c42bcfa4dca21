#include "engine/evaluation/training.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/evaluation/assessment.h"
#include "engine/evaluation/decision.h"
#include "engine/evaluation/diagnosis/scorer.h"
#include "engine/evaluation/diagnosis/studies.h"
#include "engine/evaluation/diagnosis/verdict.h"
#include "engine/evaluation/splits.h"
#include "engine/evaluation/unlabelled/unlabelled_assessment.h"
#include "engine/evaluation/unlabelled/unlabelled_verdict.h"
#include "engine/pipeline/describe.h"
#include "engine/pipeline/drift.h"
#include "engine/pipeline/explanation.h"
#include "engine/pipeline/messages.h"
#include "engine/pipeline/split_columns.h"
#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

constexpr size_t kReliableHoldoutRows = 30;
constexpr size_t kRememberedRows = 4096;
constexpr size_t kMaxRememberedFits = 32;

// What explanations, intervals, drift and the promotion gate will need to know of the rows.
void RememberRows(const TrainingPlan& plan, const RowSplit& split,
                  std::span<const double> held_out_scores, v1::ModelVersion& record,
                  Pipeline& pipeline) {
  record.set_holds_training_rows(pipeline.holds_training_rows());
  Random random(plan.resolved.spec.seed(), kSampleStream);
  const std::vector<RowIndex> sample = DrawSpread(Rows::List(split.train), kRememberedRows, random);
  AddBackgrounds(plan.table, Rows::Ascending(sample), pipeline);
  pipeline.drift = std::make_shared<DriftBaseline>(pipeline, record, plan.table,
                                                   Rows::Ascending(sample), held_out_scores);
  if (IsSupervised(plan.output_spec.task)) {
    pipeline.held_out_errors = HeldOutErrors::Of(
        pipeline.output_spec, LabelsOfRows(plan, split.held_out), held_out_scores);
  }
  if (plan.row_keys.empty()) return;
  pipeline.seen_rows = {SeenRows::Of(plan, split.train)};
  if (plan.parent == nullptr) return;
  const std::vector<SeenRows>& earlier = plan.parent->pipeline.seen_rows;
  std::copy_n(earlier.begin(), std::min(earlier.size(), kMaxRememberedFits - 1),
              std::back_inserter(pipeline.seen_rows));
}

// The model is good whether or not its diagnosis is.
void WarnIfFailed(const absl::Status& diagnosed, v1::ModelVersion& record) {
  if (diagnosed.ok()) return;
  const Warning warning{"DIAGNOSIS_INCOMPLETE", std::string(MessageOf(diagnosed))};
  AddWarnings({&warning, 1}, *record.mutable_warnings());
}

}  // namespace

absl::Status CheckTraining(const v1::Spec& spec, std::optional<double> holdout_fraction) {
  if (holdout_fraction && !(*holdout_fraction >= 0 && *holdout_fraction < 1)) {
    return Error(reason::kInvalidRequest, "the holdout must be a share from 0 to below 1, not {}",
                 *holdout_fraction);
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
                                   const Dataset& dataset, const WorkContext& context,
                                   const TrainedModel* parent) {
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
  FITD_ASSIGN_OR_RETURN(Selected model, Select(plan, split.train, spec.splitting(),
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
  if (IsUnsupervised(plan.output_spec.task)) {
    FITD_ASSIGN_OR_RETURN(*record.mutable_projection(),
                          ProjectRows(plan, pipeline, model.fitted.rows));
  }
  v1::Diagnosis& diagnosis = *record.mutable_diagnosis();
  if (IsSupervised(plan.output_spec.task)) {
    diagnosis = Diagnose(plan, model, split.held_out, scores, record.holdout(),
                         context.Part(trained, trained, "scoring"));
    const auto checked = CheckLaterRows(plan, model, split.held_out,
                                        context.Part(trained, diagnosed, "scoring on later rows"));
    WarnIfFailed(InContext("scoring on later rows", checked.status()), record);
    const std::optional<LaterRowsCheck> later = checked.value_or(std::nullopt);
    if (later) *record.mutable_later_rows() = later->scores;
    Reconsider(plan, later, diagnosis);
  } else {
    diagnosis = DiagnoseWithoutLabels(plan, model, split.held_out, record.holdout());
  }
  WarnIfFailed(AddStudies(plan, model, split.held_out, context.Part(diagnosed, 1), diagnosis),
               record);
  RememberRows(plan, split, scores, record, model.fitted.pipeline);
  return TrainedModel{std::move(record), std::move(model.fitted.pipeline)};
}

}  // namespace fitd
