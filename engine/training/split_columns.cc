#include "engine/training/split_columns.h"

#include <algorithm>
#include <array>
#include "engine/base/wording.h"
#include "engine/features/category_index.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// A row without a target belongs to no fold, but to a group and a time.
std::vector<RowIndex> RowsThatNeed(const TrainingPlan& plan, std::string_view noun) {
  std::vector<RowIndex> rows = plan.rows;
  if (noun != "fold") rows.insert(rows.end(), plan.unlabelled.begin(), plan.unlabelled.end());
  return rows;
}

absl::StatusOr<Column> ReadCompleteColumn(const Dataset& dataset, const TrainingPlan& plan,
                                          const Field& field, std::string_view noun) {
  FITD_ASSIGN_OR_RETURN(Table table, dataset.Read({&field, 1}));
  for (const RowIndex row : RowsThatNeed(plan, noun)) {
    if (!table.columns[0].IsMissing(row)) continue;
    return Error(reason::kMalformedValue, "row {}, column {}: every row needs a {}", row + 1,
                 Quote(field.name), noun);
  }
  return std::move(table.columns[0]);
}

absl::StatusOr<RowSets> ReadSets(const Dataset& dataset, const TrainingPlan& plan,
                                 const std::string& name, std::string_view noun) {
  if (name.empty()) return RowSets();
  FITD_ASSIGN_OR_RETURN(const Column column,
                        ReadCompleteColumn(dataset, plan, {name, ColumnType::kCategory}, noun));
  // As in a feature, "Ann" and "ann " are one: apart, one person could stand on both sides.
  std::vector<std::string> folded(column.categories.size());
  absl::flat_hash_map<std::string, std::string> first_spelling;
  RowSets sets;
  for (const RowIndex row : RowsThatNeed(plan, noun)) {
    const int32_t code = column.codes[row];
    if (!folded[code].empty()) continue;
    folded[code] = FoldSpelling(column.categories[code]);
    if (first_spelling.emplace(folded[code], column.categories[code]).second) {
      sets.names.emplace_back(column.categories[code]);
    }
  }
  if (sets.names.size() < 2) {
    return Error(reason::kUnsuitableData,
                 "the {} column {} has only one value, so it cannot divide the rows", noun,
                 Quote(name));
  }
  SortLabels(sets.names);
  const std::vector<int32_t> ids =
      CategoryIndex(sets.names).FindAll(column, Rows::All(dataset.rows));
  sets.of_row.resize(dataset.rows);
  for (const RowIndex row : RowsThatNeed(plan, noun)) sets.of_row[row] = ids[column.codes[row]];
  return sets;
}

absl::Status CheckGroupsWithinFolds(const TrainingPlan& plan) {
  if (plan.folds.names.empty() || plan.groups.names.empty()) return absl::OkStatus();
  std::vector<int32_t> fold_of_group(plan.groups.names.size(), -1);
  for (const RowIndex row : plan.rows) {
    int32_t& fold = fold_of_group[plan.groups.of_row[row]];
    if (fold >= 0 && fold != plan.folds.of_row[row]) {
      return Error(reason::kUnsuitableData,
                   "row {}: the fold column puts the group {} in two folds; leave out one of the "
                   "two columns",
                   row + 1, Quote(plan.groups.names[plan.groups.of_row[row]]));
    }
    fold = plan.folds.of_row[row];
  }
  return absl::OkStatus();
}

}  // namespace

bool NamesFolds(const v1::Splitting& splitting) {
  return splitting.has_folds() || !splitting.fold_column().empty() || splitting.leave_one_out() ||
         splitting.has_validation_fraction() || splitting.has_repeats();
}

absl::Status CheckSplitting(const v1::Splitting& splitting) {
  const auto refuse = [](std::string_view why) { return MakeError(reason::kInvalidRequest, why); };
  const bool by_column = !splitting.fold_column().empty();
  const bool by_time = !splitting.time_column().empty();
  if (std::ranges::count(std::array{splitting.has_folds(), by_column, splitting.leave_one_out(),
                                    splitting.has_validation_fraction()},
                         true) > 1) {
    return refuse(
        "give only one of `spec.splitting.folds`, `spec.splitting.fold_column` and "
        "`spec.splitting.validation_fraction`");
  }
  if (by_time && (by_column || splitting.leave_one_out() || !splitting.group_column().empty())) {
    return refuse(
        "`spec.splitting.time_column` does not go with `spec.splitting.fold_column`, "
        "`spec.splitting.group_column` or `spec.splitting.leave_one_out`");
  }
  if (splitting.has_folds() && splitting.folds() < 2) {
    return Error(reason::kInvalidRequest, "there must be at least 2 folds, not {}",
                 splitting.folds());
  }
  if (const double fraction = splitting.validation_fraction();
      splitting.has_validation_fraction() && !(fraction > 0 && fraction < 1)) {
    return Error(reason::kInvalidRequest,
                 "the validation fraction must be above 0 and below 1, not {}", fraction);
  }
  if (splitting.has_repeats() && (splitting.repeats() < 1 || splitting.repeats() > kMaxFolds)) {
    return Error(reason::kInvalidRequest, "there must be from 1 to {} repeats, not {}", kMaxFolds,
                 splitting.repeats());
  }
  if (splitting.repeats() > 1 && (by_column || by_time || splitting.leave_one_out())) {
    return refuse(
        "these folds are not drawn at random, so `spec.splitting.repeats` would only repeat them");
  }
  return absl::OkStatus();
}

absl::Status ReadSplitColumns(const Dataset& dataset, TrainingPlan& plan) {
  const v1::Splitting& splitting = plan.resolved.spec.splitting();
  FITD_ASSIGN_OR_RETURN(plan.folds, ReadSets(dataset, plan, splitting.fold_column(), "fold"));
  FITD_ASSIGN_OR_RETURN(plan.groups, ReadSets(dataset, plan, splitting.group_column(), "group"));
  if (const std::optional<Field>& time = plan.resolved.time) {
    if (!HoldsNumbers(time->type)) {
      return Error(reason::kUnsuitableData,
                   "the time column {} holds neither dates nor numbers; its option type=datetime "
                   "shows the first cell that is no date",
                   Quote(time->name));
    }
    FITD_ASSIGN_OR_RETURN(const Column column, ReadCompleteColumn(dataset, plan, *time, "time"));
    plan.times.assign(column.numbers.begin(), column.numbers.end());
  }
  return CheckGroupsWithinFolds(plan);
}

}  // namespace fitd
