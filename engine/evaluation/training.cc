#include "engine/evaluation/training.h"

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "engine/base/wording.h"
#include "engine/evaluation/metrics.h"
#include "engine/evaluation/splits.h"
#include "engine/pipeline/describe.h"
#include "engine/pipeline/messages.h"

namespace fitd {
namespace {

constexpr double kDefaultHoldoutFraction = 0.2;
constexpr size_t kMaxDefaultHoldoutRows = 20'000;
constexpr size_t kReliableHoldoutRows = 30;

// `progress` takes the share of this one fit that is done.
absl::StatusOr<FittedPipeline> Fit(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                   const WorkContext& context,
                                   std::function<void(double)> progress) {
  progress(0);
  return FitPipeline(plan, rows, {InnerSplitter(plan), std::move(progress), context.memory_bytes});
}

absl::StatusOr<v1::Evaluation> Score(const TrainingPlan& plan, const Pipeline& pipeline,
                                     std::span<const RowIndex> rows) {
  const Rows view = Rows::Ascending(rows);
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scores, pipeline.Score(plan.table, view));
  Truth truth;
  truth.Append(plan.truth, view);
  return Measure(pipeline.outcome, truth, scores, pipeline.baseline);
}

// Rows of the plan's table.
RowSplit SplitForHoldout(const TrainingPlan& plan, std::optional<double> fraction) {
  const auto rows = static_cast<double>(plan.rows.size());
  size_t count = std::llround(fraction.value_or(kDefaultHoldoutFraction) * rows);
  if (!fraction) count = std::min(count, kMaxDefaultHoldoutRows);
  RowSplit split = HoldOut(plan.truth, plan.rows, count, plan.resolved.spec.seed());
  for (std::vector<RowIndex>* part : {&split.train, &split.held_out}) {
    for (RowIndex& position : *part) position = plan.rows[position];
  }
  return split;
}

void Summarize(v1::CrossValidation& result) {
  std::map<std::string, std::vector<double>> metrics;
  std::map<std::string, std::vector<double>> baseline;
  for (const v1::Evaluation& fold : result.folds()) {
    for (const auto& [name, value] : fold.metrics()) metrics[name].push_back(value);
    for (const auto& [name, value] : fold.baseline()) baseline[name].push_back(value);
  }
  const auto mean_of = [](const std::vector<double>& values) {
    return static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L) / values.size());
  };
  std::vector<std::string> partial;
  for (const auto& [name, values] : metrics) {
    const double mean = (*result.mutable_metrics())[name] = mean_of(values);
    double norm = 0;
    for (const double value : values) norm = std::hypot(norm, value - mean);
    if (values.size() > 1) (*result.mutable_spread())[name] = norm / std::sqrt(values.size() - 1);
    if (std::ssize(values) < result.folds_size()) partial.push_back(name);
  }
  for (const auto& [name, values] : baseline) (*result.mutable_baseline())[name] = mean_of(values);
  result.set_aggregation(v1::AGGREGATION_MEAN_OF_FOLDS);
  if (!partial.empty()) {
    const Warning warning{
        "METRIC_UNDEFINED_IN_FOLDS",
        fmt::format("some folds have no value for {}, so the mean is over the others",
                    QuoteAll(partial))};
    AddWarnings({&warning, 1}, *result.mutable_warnings());
  }
}

}  // namespace

absl::Status CheckHoldout(const v1::Spec& spec, std::optional<double> holdout_fraction) {
  if (holdout_fraction && !(*holdout_fraction >= 0 && *holdout_fraction < 1)) {
    return Error(reason::kInvalidRequest, "the holdout must be a share from 0 to below 1, not {}",
                 *holdout_fraction);
  }
  if (spec.splitting().has_folds() || !spec.splitting().fold_column().empty()) {
    return Error(reason::kInvalidRequest,
                 "folds are for cross-validate; train sets rows aside with --holdout");
  }
  return absl::OkStatus();
}

absl::StatusOr<TrainedModel> Train(const v1::Spec& spec, std::optional<double> holdout_fraction,
                                   const Dataset& dataset, const WorkContext& context) {
  FITD_RETURN_IF_ERROR(CheckHoldout(spec, holdout_fraction));
  context.progress(0, "reading");
  FITD_ASSIGN_OR_RETURN(TrainingPlan plan, PlanTraining(spec, dataset));
  const RowSplit split = SplitForHoldout(plan, holdout_fraction);
  if (holdout_fraction != 0 && split.held_out.size() < kReliableHoldoutRows) {
    plan.warnings.push_back(
        {"SMALL_HOLDOUT",
         fmt::format("only {} could be held out, too few for a reliable score; cross-validate "
                     "scores every row",
                     Count(split.held_out.size(), "row"))});
  }
  FITD_ASSIGN_OR_RETURN(FittedPipeline fitted, Fit(plan, split.train, context, [&](double done) {
                          context.progress(0.02 + 0.95 * done, "training");
                        }));

  context.progress(0.97, "scoring");
  v1::ModelVersion record = DescribeFit(plan, split.train, fitted);
  if (holdout_fraction) record.mutable_provenance()->set_holdout_fraction(*holdout_fraction);
  if (!split.held_out.empty()) {
    FITD_ASSIGN_OR_RETURN(*record.mutable_holdout(), Score(plan, fitted.pipeline, split.held_out));
  }
  return TrainedModel{std::move(record), std::move(fitted.pipeline)};
}

absl::StatusOr<v1::CrossValidation> CrossValidate(const v1::Spec& spec, const Dataset& dataset,
                                                  const WorkContext& context) {
  context.progress(0, "reading");
  FITD_ASSIGN_OR_RETURN(const TrainingPlan plan, PlanTraining(spec, dataset));
  FITD_ASSIGN_OR_RETURN(const Folds folds, MakeFolds(plan, dataset));
  v1::CrossValidation result;
  *result.mutable_spec() = plan.resolved.spec;
  AddWarnings(plan.warnings, *result.mutable_warnings());
  AddWarnings(folds.warnings, *result.mutable_warnings());

  std::set<std::pair<std::string, std::string>> warned;
  const auto count = static_cast<int32_t>(folds.names.size());
  for (int32_t fold = 0; fold < count; ++fold) {
    RowSplit split;
    for (size_t i = 0; i < plan.rows.size(); ++i) {
      (folds.of_row[i] == fold ? split.held_out : split.train).push_back(plan.rows[i]);
    }
    const std::string stage = fmt::format("fold {} of {}", fold + 1, count);
    const absl::StatusOr<FittedPipeline> fitted = Fit(plan, split.train, context, [&](double done) {
      context.progress((fold + done) / count, stage);
    });
    FITD_RETURN_IF_ERROR(InContext(stage, fitted.status()));
    v1::Evaluation& evaluation = *result.add_folds();
    FITD_ASSIGN_OR_RETURN(evaluation, Score(plan, fitted->pipeline, split.held_out));
    evaluation.set_fold(folds.names[fold]);
    for (const Warning& warning : fitted->report.warnings) {
      AddWarnings({&warning, 1}, *evaluation.mutable_warnings());
      if (warned.emplace(warning.reason, warning.column).second) {
        AddWarnings({&warning, 1}, *result.mutable_warnings());
      }
    }
  }
  Summarize(result);
  return result;
}

}  // namespace fitd
