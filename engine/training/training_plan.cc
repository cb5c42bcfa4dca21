#include "engine/training/training_plan.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/wording.h"
#include "engine/features/column_encoder.h"
#include "engine/table/spelling.h"
#include "engine/table/summary.h"
#include "engine/training/checks/duplicates.h"
#include "engine/training/checks/leaks.h"
#include "engine/training/checks/suspect_values.h"
#include "engine/training/split_columns.h"
#include "engine/training/target_scale.h"
#include "engine/training/targets.h"
#include "engine/training/warm_start.h"

namespace fitd {
namespace {

// In fewer rows, a value for each row is no sign of an identifier.
constexpr size_t kIdentifierRows = 20;

bool IsEmpty(const Column& column) {
  return std::all_of(column.numbers.begin(), column.numbers.end(),
                     [](double value) { return std::isnan(value); }) &&
         column.categories.size() == 0;
}

bool HasCategoryForEachRow(const Column& column) {
  const size_t filled =
      column.codes.size() - std::count(column.codes.begin(), column.codes.end(), kMissingCode);
  return filled >= kIdentifierRows && 100 * column.categories.size() >= 95 * filled;
}

// Whole numbers that count up the rows, or that never repeat under a name such as "order_id".
bool IsNumberedIdentifier(const std::string& name, std::span<const double> numbers) {
  const auto is_whole = [](double value) { return value == std::floor(value); };
  if (numbers.size() < kIdentifierRows || !std::all_of(numbers.begin(), numbers.end(), is_whole)) {
    return false;
  }
  if (std::adjacent_find(numbers.begin(), numbers.end(), std::greater_equal()) == numbers.end() &&
      numbers.back() - numbers.front() < 1.1 * static_cast<double>(numbers.size())) {
    return true;
  }
  const std::string folded = FoldSpelling(name);
  if (folded != "id" && !folded.ends_with("_id") && !folded.ends_with(" id") &&
      !name.ends_with("Id") && !name.ends_with("ID")) {
    return false;
  }
  const std::vector<double> sorted = SortedValues(numbers, Rows::All(numbers.size()), 100'000);
  return std::adjacent_find(sorted.begin(), sorted.end()) == sorted.end();
}

bool ReadsArrays(const ResolvedSpec& resolved) {
  return resolved.learner.traits.reads != Reads::kTables;
}

// Over all rows, so that a fault in a held-out one does not wait for the end of training.
absl::Status CheckArrays(const TrainingPlan& plan) {
  const bool as_sequences = plan.resolved.reads_sequences();
  for (size_t i = 0; i < plan.resolved.inputs.size(); ++i) {
    const Field& field = plan.resolved.inputs[i].field;
    const Params& options = plan.resolved.inputs[i].options;
    if (field.type != ColumnType::kArray) continue;
    std::vector<RowIndex> rows = plan.rows;
    if (options.Choice("impute") == "drop")
      std::erase_if(rows, [&](RowIndex row) { return plan.table.columns[i].IsMissing(row); });
    FITD_RETURN_IF_ERROR(
        CheckArrayShapes(plan.table.columns[i], Rows::Ascending(rows), field.name, as_sequences));
  }
  return absl::OkStatus();
}

// Adds warnings about a column, and returns whether to learn from it. Only what a user did not ask
// for by name, and what could not help, is left out.
bool Vet(const Field& field, const Column& column, const InferredColumn& inferred,
         TrainingPlan& plan) {
  const bool named = plan.resolved.named.contains(field.name);
  const auto warn = [&](std::string reason, std::string_view problem) {
    plan.warnings.push_back({std::move(reason),
                             fmt::format("the column {} {}", Quote(field.name), problem),
                             field.name});
  };
  if (IsEmpty(column)) {
    warn("EMPTY_COLUMN", named ? "has no values" : "has no values, so it was left out");
    return named;
  }
  if (field.type == ColumnType::kNumber) {
    const bool is_time = field.name == plan.resolved.spec.splitting().time_column();
    if (!named && !is_time && IsNumberedIdentifier(field.name, column.numbers)) {
      warn("IDENTIFIER_COLUMN",
           "looks like a row number or an identifier, which says nothing about new rows; if so, "
           "leave it out with `spec.ignored_columns`");
    }
    return true;
  }
  if (field.type == ColumnType::kArray && !named && !ReadsArrays(plan.resolved) &&
      !CheckArrayShapes(column, Rows::Ascending(plan.rows), field.name, /*as_sequences=*/false)
           .ok()) {
    warn("ARRAYS_LEFT_OUT",
         "holds arrays of different shapes, which only rnn reads, so it was left out");
    return false;
  }
  if (field.type != ColumnType::kCategory) return true;
  if (HasCategoryForEachRow(column)) {
    warn("IDENTIFIER_COLUMN",
         fmt::format("has a different value in nearly every row, like an identifier{}",
                     named ? "" : ", so it was left out"));
    return named;
  }
  if (!named && inferred.type == ColumnType::kCategory && !inferred.stray_value.empty()) {
    warn("MIXED_COLUMN",
         fmt::format(
             "mixes numbers with other cells such as {}, so it was read as a category; its option "
             "type=category confirms that",
             Quote(inferred.stray_value)));
  }
  return true;
}

absl::Status ReadInputs(const Dataset& dataset, TrainingPlan& plan) {
  std::vector<Field> fields;
  for (const ResolvedColumn& input : plan.resolved.inputs) fields.push_back(input.field);
  absl::StatusOr<Table> table = dataset.Read(fields);
  if (ReasonOf(table.status()) == reason::kMalformedValue.name) {
    return Error(reason::kMalformedValue,
                 "{}. Or give that column the option type=category, or leave it out with "
                 "`spec.ignored_columns`",
                 MessageOf(table.status()));
  }
  FITD_RETURN_IF_ERROR(table.status());

  std::map<std::string_view, const InferredColumn*> inferred;
  for (const InferredColumn& column : dataset.columns) inferred.emplace(column.name, &column);
  std::vector<ResolvedColumn> candidates = std::exchange(plan.resolved.inputs, {});
  plan.table.rows = dataset.rows;
  plan.resolved.spec.clear_features();
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!candidates[i].is_exposure) {
      if (!Vet(fields[i], table->columns[i], *inferred.at(fields[i].name), plan)) continue;
      plan.resolved.spec.add_features(fields[i].name);
    }
    plan.resolved.inputs.push_back(std::move(candidates[i]));
    plan.table.columns.push_back(std::move(table->columns[i]));
  }
  if (plan.resolved.spec.features().empty() && plan.resolved.learner.traits.uses_features) {
    return Error(reason::kUnsuitableData, "the table has no column to learn from{}",
                 fields.size() == plan.table.columns.size() ? " besides the target"
                                                            : ": " + plan.warnings.back().message);
  }
  // An option for "*" may have suited only the columns that were left out.
  return plan.table.columns.size() < fields.size()
             ? ResolveSpec(plan.resolved.spec, plan.columns).status()
             : absl::OkStatus();
}

absl::Status ReadLog(const Dataset& dataset, TrainingPlan& plan) {
  const LogLayout& layout = plan.output_spec.log.emplace(LogLayoutOf(plan.resolved.learner.params));
  std::vector<Field> inputs;
  for (const ResolvedColumn& input : plan.resolved.inputs) {
    inputs.push_back(input.field);
    if (layout.discount == 0 ||
        FindColumn(dataset.names(), layout.next_prefix + input.field.name).ok())
      continue;
    return Error(
        reason::kUnknownColumn,
        "the state's column {} has no column {} for the next state; add it, set next_prefix, "
        "or leave the column out with `spec.ignored_columns`",
        Quote(input.field.name), Quote(layout.next_prefix + input.field.name));
  }
  FITD_ASSIGN_OR_RETURN(const size_t reward, FindColumn(dataset.names(), layout.reward));
  plan.output_spec.target_formats.push_back(dataset.columns[reward].format);
  FITD_ASSIGN_OR_RETURN(const Table table, dataset.Read(LogFields(layout, inputs)));
  FITD_ASSIGN_OR_RETURN(plan.log, ParseLog(layout, table.columns, plan.table, plan.rows));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TrainingPlan> PlanTraining(const v1::Spec& spec, const Dataset& dataset,
                                          const TrainedModel* parent) {
  TrainingPlan plan{.warnings = dataset.warnings};
  for (const InferredColumn& column : dataset.columns) plan.columns.push_back(column.field());
  plan.parent = parent;
  FITD_ASSIGN_OR_RETURN(plan.resolved, parent != nullptr
                                           ? ResolveWarmStart(spec, parent->record, plan.columns)
                                           : ResolveSpec(spec, plan.columns));
  FITD_RETURN_IF_ERROR(ReadTargets(dataset, plan));
  FITD_RETURN_IF_ERROR(ReadInputs(dataset, plan));
  FITD_RETURN_IF_ERROR(parent != nullptr ? CheckParentInputs(plan) : CheckArrays(plan));
  FITD_RETURN_IF_ERROR(PlanTargetScale(plan));
  FITD_RETURN_IF_ERROR(ReadSplitColumns(dataset, plan));
  if (plan.output_spec.traits().reads_transitions) FITD_RETURN_IF_ERROR(ReadLog(dataset, plan));
  const OutputSpec& output = plan.output_spec;
  const bool implies_task = output.loss.is_deviance() || output.exposure || output.log_target;
  WarnOfSuspectValues(plan,
                      spec.task() != v1::TASK_UNSPECIFIED || parent != nullptr || implies_task);
  FindDuplicates(plan);
  if (plan.output_spec.is_supervised()) WarnOfLeaks(plan);
  return plan;
}

absl::StatusOr<ResolvedSpec> ResolveVariant(const TrainingPlan& plan, const v1::Spec& spec) {
  FITD_ASSIGN_OR_RETURN(ResolvedSpec variant, ResolveSpec(spec, plan.columns));
  FITD_RETURN_IF_ERROR(CheckTask(variant, plan.output_spec.task));
  FITD_RETURN_IF_ERROR(CheckLoss(plan, variant));
  if (variant.learner.traits.unlabelled_rows && !plan.resolved.learner.traits.unlabelled_rows) {
    return Error(reason::kInvalidRequest,
                 "{} uses rows without a target, so name it with `spec.learner` too",
                 variant.spec.learner());
  }
  if (plan.output_spec.log && LogLayoutOf(variant.learner.params) != plan.output_spec.log) {
    return Error(
        reason::kInvalidParameter,
        "a search cannot vary the log's columns or the discount, which say what a value is");
  }
  // An empty list of features would stand for all columns again.
  if (plan.resolved.spec.features().empty()) variant.inputs = plan.resolved.inputs;
  for (size_t i = 0; i < variant.inputs.size(); ++i) {
    const Field& field = plan.resolved.inputs[i].field;
    if (variant.inputs[i].field.type == field.type &&
        variant.inputs[i].field.format == field.format)
      continue;
    return Error(reason::kInvalidParameter, "a search cannot vary how the column {} is read",
                 Quote(field.name));
  }
  return variant;
}

}  // namespace fitd
