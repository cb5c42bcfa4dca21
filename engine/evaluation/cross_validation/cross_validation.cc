#include <algorithm>
#include <map>
#include <set>

#include "engine/base/wording.h"
#include "engine/evaluation/cross_validation/fold_results.h"
#include "engine/evaluation/diagnosis/studies.h"
#include "engine/evaluation/diagnosis/verdict.h"
#include "engine/evaluation/inspection/inspector.h"
#include "engine/evaluation/metrics/decision.h"
#include "engine/evaluation/metrics/losses.h"
#include "engine/evaluation/model_selection.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/evaluation/tasks/supervised.h"
#include "engine/evaluation/train.h"
#include "engine/training/class_weights.h"
#include "engine/wire/messages.h"
#include "engine/wire/predictions.h"

namespace fitd {
namespace {

// They are stored with the job, and come in one message.
constexpr size_t kMaxPredictionCells = size_t{1} << 22;

void Average(v1::CrossValidation& result) {
  std::map<std::string, std::vector<double>> metrics;
  std::map<std::string, std::vector<double>> baseline;
  for (const v1::Evaluation& fold : result.folds()) {
    for (const auto& [name, value] : fold.metrics()) metrics[name].push_back(value);
    for (const auto& [name, value] : fold.baseline()) baseline[name].push_back(value);
  }
  std::vector<std::string> partial;
  for (const auto& [name, values] : metrics) {
    const Mean mean = Mean::Of(values);
    (*result.mutable_metrics())[name] = mean.value;
    if (values.size() > 1) (*result.mutable_std_deviation())[name] = mean.spread;
    if (std::ssize(values) < result.folds_size()) partial.push_back(name);
  }
  for (const auto& [name, values] : baseline)
    (*result.mutable_baseline())[name] = Mean::Of(values).value;
  if (partial.empty()) return;
  const Warning warning{
      "METRIC_UNDEFINED_IN_FOLDS",
      fmt::format("some folds have no value for {}, so the mean is over the others",
                  QuoteAll(partial))};
  AddWarnings({&warning, 1}, *result.mutable_warnings());
}

// The first repeat's held-out rows, in the table's order.
struct OutOfFold {
  OutputSpec output_spec;
  std::vector<RowIndex> rows;
  std::vector<int32_t> folds;
  std::vector<double> scores;
};

OutOfFold Pool(const TrainingPlan& plan, const Folds& folds, std::span<const FoldResult> results) {
  OutOfFold pooled{plan.output_spec};
  const size_t outputs = plan.output_spec.outputs();
  std::vector<size_t> taken(results.size());
  for (size_t position = 0; position < plan.rows.size(); ++position) {
    const int32_t fold = folds.of_position(0)[position];
    if (fold < 0) continue;
    const size_t source = results.size() == 1 ? 0 : fold;
    const auto scores =
        std::span(results[source].scores).subspan(outputs * taken[source]++, outputs);
    pooled.rows.push_back(plan.rows[position]);
    pooled.folds.push_back(fold);
    pooled.scores.insert(pooled.scores.end(), scores.begin(), scores.end());
  }
  std::vector<double> thresholds;
  for (const FoldResult& result : results) {
    pooled.output_spec.has_probabilities &= result.has_probabilities;
    if (result.threshold) thresholds.push_back(*result.threshold);
  }
  // Where each fold chose its own, their median stands for them.
  std::ranges::sort(thresholds);
  if (!thresholds.empty()) pooled.output_spec.threshold = thresholds[thresholds.size() / 2];
  return pooled;
}

// Shuffled folds flatter a model that relies on a date just as a holdout does.
absl::Status AddLaterRows(const TrainingPlan& plan, ModelSelector select,
                          const WorkContext& context, v1::CrossValidation& result) {
  const RowSplit split = SplitForHoldout(plan, std::nullopt);
  FITD_ASSIGN_OR_RETURN(const Selected model,
                        select(plan, split.train, {}, context.Part(0, 0.5), {}));
  FITD_ASSIGN_OR_RETURN(const std::optional<LaterRowsCheck> later,
                        CheckLaterRows(plan, model, split.held_out, context.Part(0.5, 1)));
  if (!later) return absl::OkStatus();
  *result.mutable_later_rows() = later->scores;
  const Warning warning{
      "WORSE_ON_LATER_ROWS",
      fmt::format("the folds may flatter the model. {}; {}", later->summary, later->advice),
      later->scores.column()};
  if (later->is_much_worse) AddWarnings({&warning, 1}, *result.mutable_warnings());
  return absl::OkStatus();
}

v1::Table ListPredictions(const Folds& folds, const OutOfFold& pooled) {
  v1::Table table;
  v1::Column& rows = *table.add_columns();
  rows.set_name("row");
  for (const RowIndex row : pooled.rows) rows.add_numbers(row + 1.0);
  v1::Column& names = *table.add_columns();
  names.set_name("fold");
  for (const int32_t fold : pooled.folds) names.add_strings(folds.Name(fold));
  PutColumns(PredictionColumns(pooled.output_spec, pooled.scores), table);
  return table;
}

}  // namespace

absl::Status CheckCrossValidation(const v1::Spec& spec) {
  if (AsksForStudies(spec)) {
    return Error(
        reason::kInvalidRequest,
        "curves, bias and variance, and importances are for `Train`, not for `CrossValidate`");
  }
  if (!spec.inspection().partial_dependence().empty() || spec.inspection().shap_summary()) {
    return Error(reason::kInvalidRequest,
                 "partial dependence and a SHAP summary describe one model, so they are not for "
                 "`CrossValidate`");
  }
  return CheckSelection(spec);
}

absl::StatusOr<v1::CrossValidation> CrossValidate(const v1::Spec& spec, const Dataset& dataset,
                                                  ModelSelector select, const WorkContext& context,
                                                  bool with_predictions) {
  FITD_RETURN_IF_ERROR(CheckCrossValidation(spec));
  context.progress(0, "reading");
  FITD_ASSIGN_OR_RETURN(const TrainingPlan plan, PlanTraining(spec, dataset));
  FITD_RETURN_IF_ERROR(CheckDecision(plan.output_spec, spec.decision()));
  if (with_predictions && !plan.output_spec.is_supervised()) {
    return Error(reason::kInvalidRequest,
                 "out-of-fold predictions are for classification and regression");
  }
  if (const size_t most = kMaxPredictionCells / (plan.output_spec.outputs() + 3);
      with_predictions && plan.rows.size() > most) {
    return Error(reason::kLimitExceeded,
                 "out-of-fold predictions can be returned for at most {} rows here, not {}", most,
                 plan.rows.size());
  }
  FITD_ASSIGN_OR_RETURN(PlanInspector inspector, PlanInspector::Create(plan, dataset));
  FITD_ASSIGN_OR_RETURN(const Folds folds, Folds::Make(plan, plan.rows, spec.splitting()));
  const bool checks_later_rows = MayRelyOnDate(plan) && spec.splitting().fold_column().empty();
  const double folded = checks_later_rows ? 0.7 : 1;
  FITD_ASSIGN_OR_RETURN(std::vector<FoldResult> results,
                        RunFolds(plan, folds, select, context.Part(0, folded)));

  v1::CrossValidation result;
  *result.mutable_spec() = plan.resolved.spec;
  result.set_duplicate_rows(plan.duplicate_rows);
  AddWarnings(plan.warnings, *result.mutable_warnings());
  AddWarnings(folds.warnings(), *result.mutable_warnings());
  std::set<std::pair<std::string, std::string>> warned;
  for (FoldResult& fold : results) {
    for (const Warning& warning : fold.warnings) {
      if (warned.emplace(warning.reason, warning.column).second)
        AddWarnings({&warning, 1}, *result.mutable_warnings());
    }
    if (!folds.is_pooled()) *result.add_folds() = std::move(fold.evaluation);
  }
  result.set_aggregation(folds.is_pooled() ? v1::AGGREGATION_POOLED
                                           : v1::AGGREGATION_MEAN_OF_FOLDS);
  Average(result);
  if (!plan.output_spec.is_supervised()) return result;

  OutOfFold pooled = Pool(plan, folds, results);
  FITD_RETURN_IF_ERROR(CheckDecision(pooled.output_spec, spec.decision()));
  const Labels ground_truth = LabelsOfRows(plan, pooled.rows);
  // A baseline for each fold would rank the rows by their folds' means, and so below chance.
  std::vector<double> baseline = BestConstant(plan.output_spec, ground_truth);
  if (plan.output_spec.classifies() && !spec.decision().calibrate()) {
    FITD_ASSIGN_OR_RETURN(
        pooled.output_spec.class_weights,
        ClassWeights(plan.output_spec, plan.resolved.learner.params, [&] { return baseline; }));
  }
  *result.mutable_pooled() = Measure(pooled.output_spec, ground_truth, pooled.scores, baseline,
                                     spec.decision(), Depth::kFull);
  FITD_RETURN_IF_ERROR(
      std::move(inspector).Inspect(pooled.rows, pooled.output_spec, pooled.scores, baseline,
                                   /*pipeline=*/nullptr, *result.mutable_pooled()));
  if (with_predictions) *result.mutable_predictions() = ListPredictions(folds, pooled);
  if (folds.is_pooled()) {
    *result.mutable_metrics() = result.pooled().metrics();
    *result.mutable_baseline() = result.pooled().baseline();
  }
  if (checks_later_rows) {
    WorkContext alone = context.Part(folded, 1, "scoring on later rows");
    alone.distributor = nullptr;  // The other machines have been dismissed.
    WarnIfIncomplete(InContext("scoring on later rows", AddLaterRows(plan, select, alone, result)),
                     *result.mutable_warnings());
  }
  return result;
}

}  // namespace fitd
