#include "engine/training/targets.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/features/category_index.h"
#include "engine/table/number_text.h"
#include "engine/table/spelling.h"
#include "engine/table/summary.h"
#include "engine/training/warm_start.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr size_t kRareClassRows = 5;

bool HasTwoValues(std::span<const double> numbers) {
  std::vector<double> seen;
  for (const double value : numbers) {
    if (std::isnan(value) || std::find(seen.begin(), seen.end(), value) != seen.end()) continue;
    seen.push_back(value);
    if (seen.size() > 2) return false;
  }
  return seen.size() == 2;
}

absl::StatusOr<Task> ChooseTask(const Dataset& dataset, const ResolvedSpec& resolved) {
  for (const Task task : kTasks) {
    if (resolved.spec.task() == ToMessage(task)) return task;
  }
  const std::vector<Task>& tasks = resolved.learner.traits.tasks;
  if (tasks.size() == 1) return tasks[0];
  if (resolved.targets[0].type == ColumnType::kCategory) return Task::kClassification;
  // A count may happen to have just two values.
  if (resolved.targets.size() > 1 || !resolved.spec.exposure_column().empty() ||
      resolved.spec.target_transform() != v1::TARGET_TRANSFORM_UNSPECIFIED ||
      resolved.learner.learner->LossFor(Task::kRegression).is_deviance()) {
    return Task::kRegression;
  }
  FITD_ASSIGN_OR_RETURN(const Table table, dataset.Read(resolved.targets));
  return HasTwoValues(table.columns[0].numbers) ? Task::kClassification : Task::kRegression;
}

absl::Status ReadNumbers(const Dataset& dataset, TrainingPlan& plan) {
  for (const Field& target : plan.resolved.targets) {
    const Field field{target.name, ColumnType::kNumber, target.format};
    const absl::StatusOr<Table> table = dataset.Read({&field, 1});
    if (!table.ok() && target.type == ColumnType::kCategory) {
      return InContext("regression needs a target of numbers, so for labels use a classifier",
                       table.status());
    }
    FITD_RETURN_IF_ERROR(table.status());
    const std::span<const double> numbers = table->columns[0].numbers;
    plan.ground_truth.targets.emplace_back(numbers.begin(), numbers.end());
  }
  return absl::OkStatus();
}

// Reads the labels as they were written. Until NumberClasses(), a class is an index into them.
absl::Status ReadLabels(const Dataset& dataset, TrainingPlan& plan) {
  const Field& target = plan.resolved.targets[0];
  const Field field{target.name, ColumnType::kCategory, target.format};
  FITD_ASSIGN_OR_RETURN(const Table table, dataset.Read({&field, 1}));
  const Column& column = table.columns[0];

  // Spellings of one number, of one truth value, or in another Unicode normal form are one class.
  // It is named by the first spelling of a number, and otherwise by the commonest.
  const bool are_numbers = target.type == ColumnType::kNumber;
  const bool are_booleans = !are_numbers && AreBooleans(column.categories);
  const SpillVector<size_t> counts = CountCategories(column, Rows::All(table.rows)).counts;
  std::vector<int32_t> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  for (const int32_t code : order) plan.output_spec.labels.emplace_back(column.categories[code]);
  if (!are_numbers)
    std::ranges::stable_sort(order, std::greater(), [&](int32_t code) { return counts[code]; });
  std::vector<int32_t> ids(counts.size());
  std::map<std::string, int32_t> id_of_key;
  for (const int32_t code : order) {
    const std::string_view label = column.categories[code];
    const std::optional<double> value = are_numbers ? ParseNumber(label) : std::nullopt;
    std::string key = value && std::abs(*value) < 0x1p53 ? FormatNumber(*value)
                      : are_booleans ? std::to_string(ParseBoolean(label) == true ? 1 : 0)
                                     : FoldSpelling(label, /*keep_case=*/true);
    ids[code] = (are_numbers || are_booleans) && IsMissingMarker(label)
                    ? kMissingCode
                    : id_of_key.emplace(std::move(key), code).first->second;
  }
  plan.ground_truth.classes.reserve(table.rows);
  for (const int32_t code : column.codes) {
    plan.ground_truth.classes.push_back(code == kMissingCode ? kMissingCode : ids[code]);
  }
  return absl::OkStatus();
}

absl::Status ReadWeights(const Dataset& dataset, TrainingPlan& plan) {
  const Field field{plan.resolved.spec.weight_column(), ColumnType::kNumber};
  if (field.name.empty()) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(const Table table, dataset.Read({&field, 1}));
  for (const double weight : table.columns[0].numbers) {
    if (!(weight >= 0)) {
      return Error(reason::kMalformedValue, "row {}, column {}: a weight must be 0 or more, not {}",
                   plan.weights.size() + 1, Quote(field.name),
                   std::isnan(weight) ? "a missing value" : FormatNumber(weight));
    }
    plan.weights.push_back(weight);
  }
  return absl::OkStatus();
}

absl::Status ChooseRows(size_t table_rows, TrainingPlan& plan) {
  size_t unknown = 0;
  plan.rows.reserve(table_rows);
  for (RowIndex row = 0; row < table_rows; ++row) {
    const bool counts = plan.weights.empty() || plan.weights[row] > 0;
    if (!plan.output_spec.needs_target() || plan.ground_truth.IsKnown(row)) {
      if (counts) plan.rows.push_back(row);
    } else if (!plan.resolved.learner.traits.unlabelled_rows) {
      ++unknown;
    } else if (counts) {
      plan.unlabelled.push_back(row);
    }
  }
  if (plan.rows.empty() && !plan.output_spec.needs_target()) {
    return Error(reason::kUnsuitableData, "no row has a weight above 0");
  }
  if (plan.rows.empty()) {
    return Error(reason::kUnsuitableData, "no row has a value for the target {}{}",
                 QuoteAll(plan.output_spec.targets),
                 plan.weights.empty() ? "" : " and a weight above 0");
  }
  if (unknown > 0) plan.warnings.push_back(RowsDroppedWarning(plan.output_spec, unknown));
  return absl::OkStatus();
}

// Keeps the labels that the chosen rows have, sorts them, and returns each one's number of rows.
std::vector<size_t> NumberClasses(TrainingPlan& plan) {
  const std::vector<std::string> written = std::exchange(plan.output_spec.labels, {});
  std::vector<size_t> written_rows(written.size());
  for (const RowIndex row : plan.rows) {
    if (plan.ground_truth.classes[row] >= 0) ++written_rows[plan.ground_truth.classes[row]];
  }
  std::map<std::string_view, size_t> code_of;
  for (size_t code = 0; code < written.size(); ++code) {
    if (written_rows[code] == 0) continue;
    plan.output_spec.labels.push_back(written[code]);
    code_of.emplace(written[code], code);
  }
  SortLabels(plan.output_spec.labels);

  std::vector<int32_t> ids(written.size(), kMissingCode);
  std::vector<size_t> class_rows;
  for (const std::string& label : plan.output_spec.labels) {
    ids[code_of[label]] = static_cast<int32_t>(class_rows.size());
    class_rows.push_back(written_rows[code_of[label]]);
  }
  for (int32_t& id : plan.ground_truth.classes) id = id == kMissingCode ? kMissingCode : ids[id];
  return class_rows;
}

absl::Status CheckClasses(std::span<const size_t> class_rows, TrainingPlan& plan) {
  const std::vector<std::string>& labels = plan.output_spec.labels;
  const std::string& target = plan.output_spec.targets[0];
  if (labels.size() == 1) {
    return Error(reason::kUnsuitableData,
                 "the target {} has only one class, {}; {} needs rows of at least two",
                 Quote(target), Quote(labels[0]),
                 plan.output_spec.classifies() ? "classification" : "a policy");
  }
  const size_t most = plan.output_spec.traits().max_labels;
  if (labels.size() > most || (labels.size() > 20 && 2 * labels.size() > plan.rows.size())) {
    return Error(
        reason::kUnsuitableData,
        "the target {} has {} different values in {} rows, too many to be classes (at most "
        "{}, with two rows each on average); choose another target, or a regression "
        "learner for numbers",
        Quote(target), labels.size(), plan.rows.size(), most);
  }
  std::vector<std::string> rare;
  std::map<std::string, std::string_view> by_spelling;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (class_rows[i] < kRareClassRows) rare.push_back(labels[i]);
    if (const auto [first, added] = by_spelling.emplace(FoldSpelling(labels[i]), labels[i]);
        !added) {
      plan.warnings.push_back({"SIMILAR_LABELS",
                               fmt::format("the target {} has both {} and {}, which count as two "
                                           "classes; spell them alike if they are one",
                                           Quote(target), Quote(first->second), Quote(labels[i])),
                               target});
    }
  }
  if (!rare.empty()) {
    plan.warnings.push_back({"RARE_CLASSES",
                             fmt::format("the target {} has fewer than {} rows of {}, too few to "
                                         "learn or to score reliably",
                                         Quote(target), kRareClassRows, QuoteAll(rare)),
                             target});
  }
  return absl::OkStatus();
}

// For a task without labels.
absl::Status CheckComparedLabels(const OutputSpec& output_spec) {
  const size_t labels = output_spec.labels.size();
  const size_t most = output_spec.traits().max_labels;
  if (output_spec.targets.empty() || (labels >= 2 && labels <= most)) return absl::OkStatus();
  return Error(reason::kUnsuitableData,
               "the target {} has {}, but to compare the model with it needs {}; leave it out with "
               "`spec.ignored_columns`",
               Quote(output_spec.targets[0]), Count(labels, "label"),
               most == 2 ? "two" : fmt::format("from 2 to {}", most));
}

// Says why no label is positive; empty if one is.
std::string WhyNoPositive(const OutputSpec& output_spec) {
  if (!output_spec.traits().has_positive_label)
    return fmt::format("the task is {}", NameOf(output_spec.task));
  if (output_spec.targets.empty()) return "there is no `spec.targets`";
  if (output_spec.labels.size() == 2) return "";
  return fmt::format("{} has {}", Quote(output_spec.targets[0]), QuoteAll(output_spec.labels));
}

absl::Status ChoosePositive(std::span<const size_t> class_rows, TrainingPlan& plan) {
  OutputSpec& output_spec = plan.output_spec;
  const std::string& given = plan.resolved.spec.positive_label();
  const std::string why_not = WhyNoPositive(output_spec);
  if (!given.empty() && !why_not.empty()) {
    return Error(reason::kInvalidRequest,
                 "`spec.positive_label` is for two classes, but {}; leave it out", why_not);
  }
  if (output_spec.labels.size() != 2) return absl::OkStatus();
  const CategoryIndex index(output_spec.labels);
  if (given.empty()) {
    output_spec.positive = class_rows[0] < class_rows[1] ? 0 : 1;
    for (const char* word : {"true", "yes", "1"}) {
      if (index.Find(word) != kUnseenCode) output_spec.positive = index.Find(word);
    }
  } else if (output_spec.positive = index.Find(given); output_spec.positive == kUnseenCode) {
    return Error(reason::kInvalidRequest, "the target {} has no label {}; {}",
                 Quote(output_spec.targets[0]), Quote(given), Suggest(given, output_spec.labels));
  }
  if (why_not.empty())
    plan.resolved.spec.set_positive_label(output_spec.labels[output_spec.positive]);
  return absl::OkStatus();
}

}  // namespace

Warning RowsDroppedWarning(const OutputSpec& output_spec, size_t rows) {
  return {"ROWS_WITHOUT_TARGET",
          fmt::format("left out {} with no value for the target {}", Count(rows, "row"),
                      QuoteAll(output_spec.targets)),
          output_spec.targets[0]};
}

absl::Status ReadTargets(const Dataset& dataset, TrainingPlan& plan) {
  OutputSpec& output_spec = plan.output_spec;
  FITD_ASSIGN_OR_RETURN(output_spec.task, ChooseTask(dataset, plan.resolved));
  FITD_RETURN_IF_ERROR(CheckTask(plan.resolved, output_spec.task));
  plan.resolved.spec.set_task(ToMessage(output_spec.task));
  for (const Field& target : plan.resolved.targets) {
    output_spec.targets.push_back(target.name);
    output_spec.target_formats.push_back(target.format);
  }

  const bool has_labels = !output_spec.traits().has_numeric_targets && !output_spec.targets.empty();
  FITD_RETURN_IF_ERROR(has_labels ? ReadLabels(dataset, plan) : ReadNumbers(dataset, plan));
  FITD_RETURN_IF_ERROR(ReadWeights(dataset, plan));
  FITD_RETURN_IF_ERROR(ChooseRows(dataset.rows, plan));
  if (has_labels && plan.parent != nullptr) return AdoptLabels(plan);
  std::vector<size_t> class_rows;
  if (has_labels) class_rows = NumberClasses(plan);
  if (!output_spec.needs_target()) {
    FITD_RETURN_IF_ERROR(CheckComparedLabels(output_spec));
  } else if (has_labels) {
    FITD_RETURN_IF_ERROR(CheckClasses(class_rows, plan));
  }
  return ChoosePositive(class_rows, plan);
}

}  // namespace fitd
