#include "engine/pipeline/fit.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/pipeline/class_weights.h"

namespace fitd {
namespace {

bool IsConstant(const ColumnSummary& summary) {
  const std::vector<size_t>& counts = summary.levels.counts;
  const size_t levels = counts.size() - std::count(counts.begin(), counts.end(), 0);
  const bool one_number = summary.numbers.values > 0 && summary.numbers.min == summary.numbers.max;
  return (one_number || levels == 1) && summary.numbers.gaps + summary.levels.gaps == 0;
}

void AddColumnWarnings(const FittedPipeline& fitted, std::vector<Warning>& warnings) {
  std::vector<std::string> constant;
  for (size_t i = 0; i < fitted.columns.size(); ++i) {
    const ColumnReport& column = fitted.columns[i];
    warnings.insert(warnings.end(), column.warnings.begin(), column.warnings.end());
    if (IsConstant(column.summary)) constant.push_back(fitted.pipeline.inputs[i].name);
  }
  if (!constant.empty()) {
    warnings.push_back({"CONSTANT_COLUMN",
                        fmt::format("nothing can be learned from {}: every training row has the "
                                    "same value there",
                                    QuoteAll(constant)),
                        constant.size() == 1 ? constant[0] : ""});
  }
}

// Sets `kept` to the rows without a gap in the columns that have impute=drop, unless all are such.
absl::Status DropRowsWithGaps(const TrainingPlan& plan, std::span<const RowIndex> rows,
                              std::vector<RowIndex>& kept, std::vector<Warning>& warnings) {
  std::vector<std::string> names;
  for (size_t i = 0; i < plan.resolved.inputs.size(); ++i) {
    if (plan.resolved.inputs[i].options.Choice("impute") != "drop") continue;
    const auto is_gap = [&](RowIndex row) { return plan.table.columns[i].IsGap(row); };
    if (std::none_of(rows.begin(), rows.end(), is_gap)) continue;
    if (names.empty()) kept.assign(rows.begin(), rows.end());
    std::erase_if(kept, is_gap);
    names.push_back(plan.resolved.inputs[i].field.name);
  }
  if (names.empty()) return absl::OkStatus();
  if (kept.empty()) {
    return Error(reason::kUnsuitableData,
                 "impute=drop leaves no training row: each has a gap in {}", QuoteAll(names));
  }
  warnings.push_back({"ROWS_WITH_GAPS_DROPPED",
                      fmt::format("{} of {} left out for a gap in {}", rows.size() - kept.size(),
                                  Count(rows.size(), "training row"), QuoteAll(names)),
                      names.size() == 1 ? names[0] : ""});
  return absl::OkStatus();
}

absl::Status CheckFeasible(const TrainingPlan& plan, size_t rows, const ModelShape& shape,
                           double memory_bytes) {
  const ResolvedSpec& resolved = plan.resolved;
  if (shape.features.empty() && resolved.learner.traits.uses_features) {
    return Error(reason::kUnsuitableData,
                 "there is nothing to learn from: no column varies in the training rows");
  }
  const double needed = resolved.learner.learner->EstimateBytes(rows, shape);
  if (needed <= memory_bytes) return absl::OkStatus();
  const std::string& alternative = resolved.learner.spec->leaner_alternative;
  return Error(
      reason::kOutOfMemory,
      "{} would need about {:.0f} MB of memory for {} and {}, but a job may use {:.0f} MB; "
      "use {}fewer rows or columns, or start fitd with a larger --job-memory-mb",
      resolved.spec.learner(), needed / 0x1p20, Count(rows, "row"),
      Count(shape.features.size(), "feature"), memory_bytes / 0x1p20,
      alternative.empty() ? "" : alternative + ", or ");
}

}  // namespace

absl::StatusOr<FittedPipeline> FitPipeline(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                           const FitOptions& options) {
  const ResolvedSpec& resolved = plan.resolved;
  FittedPipeline fitted;
  std::vector<Warning> warnings;
  FITD_RETURN_IF_ERROR(DropRowsWithGaps(plan, rows, fitted.kept_rows, warnings));
  if (!fitted.kept_rows.empty()) rows = fitted.kept_rows;
  const Rows view = Rows::Ascending(rows);
  Truth truth;
  truth.Append(plan.truth, view);
  std::vector<double> targets;
  for (const auto& target : truth.targets)
    targets.insert(targets.end(), target.begin(), target.end());
  std::vector<double> weights;
  if (!plan.weights.empty()) {
    for (const RowIndex row : rows) weights.push_back(plan.weights[row]);
  }
  const std::vector<std::string>& outputs =
      plan.outcome.classifies() ? plan.outcome.labels : plan.outcome.targets;

  Pipeline& pipeline = fitted.pipeline;
  for (const ResolvedColumn& input : resolved.inputs) pipeline.inputs.push_back(input.field);
  pipeline.outcome = plan.outcome;

  Pipeline::Member& member = pipeline.members.emplace_back();
  member.learner = resolved.spec.learner();
  FITD_ASSIGN_OR_RETURN(
      FittedTable encoded,
      TableEncoder::Fit(
          resolved.inputs, plan.table, view, resolved.learner.learner->needs(),
          {outputs, truth.classes, plan.outcome.positive, targets, weights, resolved.spec.seed()}));
  member.encoder = std::move(encoded.encoder);
  fitted.columns = std::move(encoded.reports);
  MemberRows features(member.encoder, std::move(encoded.training), view);
  for (const auto& [step, step_options] : resolved.steps) {
    FITD_ASSIGN_OR_RETURN(member.steps.emplace_back(), step->fit(step_options, features.source()));
    features.AddStep(*member.steps.back());
  }
  const ModelShape shape{plan.outcome.task, member.features(), plan.outcome.outputs()};
  FITD_RETURN_IF_ERROR(CheckFeasible(plan, rows.size(), shape, options.memory_bytes));

  TrainingData data{features.source(),
                    shape.task,
                    shape.outputs,
                    truth.classes,
                    targets,
                    weights,
                    [&](double fraction) { return options.split(rows, fraction); },
                    outputs,
                    rows};
  // Class weights are a setting of the learner, so the baseline knows nothing of them.
  pipeline.baseline = BaselineAnswer(data);
  FITD_RETURN_IF_ERROR(ApplyClassWeights(plan, truth.classes, weights));
  data.weights = weights;
  FITD_ASSIGN_OR_RETURN(FitResult result, resolved.learner.learner->Fit(
                                              data, {resolved.spec.seed(), options.progress}));
  member.model = std::move(result.model);
  pipeline.outcome.has_probabilities = member.model->gives_probabilities();
  fitted.report = std::move(result.report);
  AddColumnWarnings(fitted, warnings);
  fitted.report.warnings.insert(fitted.report.warnings.begin(), warnings.begin(), warnings.end());
  return fitted;
}

}  // namespace fitd
