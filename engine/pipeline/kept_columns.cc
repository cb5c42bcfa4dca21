#include "engine/pipeline/kept_columns.h"

#include <absl/time/time.h>

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"

namespace fitd {
namespace {

constexpr size_t kMaxKeptColumns = 100;
// A dataset holds a repeated text once, but an answer would hold it for every row.
constexpr size_t kMaxKeptBytes = size_t{256} << 20;

std::string KeptCell(const Column& column, ColumnType type, size_t row) {
  if (column.IsGap(row)) return "";
  if (!HoldsNumbers(type)) return std::string(column.levels[column.codes[row]]);
  const double number = column.numbers[row];
  if (type == ColumnType::kNumber) return FormatNumber(number);
  // A double of this size holds no more than microseconds.
  const double seconds = std::floor(number);
  const absl::Time time = absl::UnixEpoch() + absl::Seconds(seconds) +
                          absl::Microseconds(std::lround((number - seconds) * 1e6));
  const bool is_midnight = std::fmod(number, 24 * 3600) == 0;
  return absl::FormatTime(is_midnight ? "%E4Y-%m-%d" : "%E4Y-%m-%dT%H:%M:%E*SZ", time,
                          absl::UTCTimeZone());
}

}  // namespace

absl::StatusOr<KeptColumns> KeptColumns::Find(std::span<const Field> inputs,
                                              std::span<const std::string* const> names) {
  if (names.size() > kMaxKeptColumns)
    return Error(reason::kLimitExceeded, "at most {} columns can be kept", kMaxKeptColumns);
  KeptColumns columns;
  columns.fields_.assign(inputs.begin(), inputs.end());
  std::vector<std::string> known;
  for (const Field& input : inputs) known.push_back(input.name);
  for (const std::string* name : names) {
    const size_t position = FindColumn(known, *name).value_or(known.size());
    if (name->empty() || std::ranges::count(columns.kept_, position) > 0) {
      return Error(reason::kInvalidRequest,
                   "name each column to keep once; {} is empty or repeated", Quote(*name));
    }
    if (position == known.size()) {
      known.push_back(*name);
      columns.fields_.push_back({*name, ColumnType::kText});
    }
    if (columns.fields_[position].type == ColumnType::kArray)
      return Error(reason::kInvalidRequest, "{} holds arrays, which cannot be kept", Quote(*name));
    columns.kept_.push_back(position);
  }
  return columns;
}

absl::Status KeptColumns::Add(const Table& table, Rows rows, v1::Table& answer) const {
  size_t bytes = 0;
  for (const size_t position : kept_) {
    v1::Column& column = *answer.add_columns();
    column.set_name(fields_[position].name);
    for (size_t i = 0; i < rows.size(); ++i) {
      column.add_strings(KeptCell(table.columns[position], fields_[position].type, rows[i]));
      bytes += column.strings().rbegin()->size();
      if (bytes <= kMaxKeptBytes) continue;
      return Error(reason::kLimitExceeded,
                   "the kept columns pass {} MB in one answer; keep only short ones, such as ids",
                   kMaxKeptBytes >> 20);
    }
  }
  return absl::OkStatus();
}

absl::Status KeptColumns::CheckDistinct(const v1::Table& answer) const {
  for (const size_t position : kept_) {
    const std::string& name = fields_[position].name;
    if (std::ranges::count(answer.columns(), name, &v1::Column::name) == 1) continue;
    return Error(reason::kInvalidRequest,
                 "the answer has a column {} of its own, so that of the rows cannot be kept",
                 Quote(name));
  }
  return absl::OkStatus();
}

}  // namespace fitd
