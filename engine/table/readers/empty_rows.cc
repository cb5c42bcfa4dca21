#include "engine/table/readers/empty_rows.h"

#include <absl/strings/str_join.h>

#include "engine/base/wording.h"

namespace fitd {
namespace {

// An empty row may be two bytes, however many columns it stands for.
constexpr size_t kMaxRestoredCells = size_t{1} << 26;

}  // namespace

void EmptyLines::AddRun(Run run) {
  if (runs_.empty() || runs_.back().rows_before != run.rows_before) return runs_.push_back(run);
  runs_.back().count += run.count;
}

void EmptyLines::Append(const EmptyLines& later) {
  for (const Run& run : later.runs_) AddRun({rows_ + run.rows_before, run.count});
  rows_ += later.rows_;
  repeated_headers_ += later.repeated_headers_;
  if (later.rows_ > 0) inner_blank_lines_ += std::exchange(trailing_blank_lines_, 0);
  inner_blank_lines_ += later.inner_blank_lines_;
  trailing_blank_lines_ += later.trailing_blank_lines_;
}

absl::Status EmptyLines::Restore(Table& table) {
  const bool ends_empty = !runs_.empty() && runs_.back().rows_before == rows_;
  const std::span<const Run> inner(runs_.data(), runs_.size() - (ends_empty ? 1 : 0));
  if (inner.empty()) return absl::OkStatus();
  size_t added = 0;
  for (const Run& run : inner) added += run.count;
  if (added * table.columns.size() > kMaxRestoredCells || table.rows + added > kMaxRows) {
    return Error(reason::kLimitExceeded,
                 "the file has too many rows with no value ({}); delete them", added);
  }
  const size_t first_row = rows_ - table.rows;
  const auto spread = [&]<typename T>(std::span<const T> values, T missing) {
    SpillVector<T> all;
    all.reserve(values.size() + added);
    auto next = values.begin();
    for (const Run& run : inner) {
      const auto stop = values.begin() + (run.rows_before - first_row);
      all.insert(all.end(), std::exchange(next, stop), stop);
      all.insert(all.end(), run.count, missing);
    }
    all.insert(all.end(), next, values.end());
    return all;
  };
  for (Column& column : table.columns) {
    if (column.type == ColumnType::kNumber) {
      column = NumberColumn(spread(column.numbers, kMissing));
      continue;
    }
    // The categories stay where they are.
    const auto storage =
        std::make_shared<std::pair<SpillVector<int32_t>, decltype(column.storage)>>(
            spread(column.codes, kMissingCode), column.storage);
    column.codes = storage->first;
    column.storage = storage;
  }
  size_t passed = 0;
  size_t shift = 0;
  for (RowError& error : table.errors) {
    while (passed < inner.size() && inner[passed].rows_before <= first_row + error.row)
      shift += inner[passed++].count;
    error.row += shift;
  }
  table.rows += added;
  runs_.erase(runs_.begin(), runs_.begin() + std::ssize(inner));
  return absl::OkStatus();
}

void EmptyLines::Warn(std::vector<Warning>& warnings) const {
  if (repeated_headers_ > 0)
    warnings.push_back({"REPEATED_HEADER", fmt::format("skipped {} that repeated the header",
                                                       Count(repeated_headers_, "line"))});
  size_t inner = 0;
  size_t trailing = 0;
  for (const Run& run : runs_) (run.rows_before == rows_ ? trailing : inner) += run.count;
  std::vector<std::string> parts;
  if (inner > 0) parts.push_back(Count(inner, "row") + " with no value in any cell");
  if (inner_blank_lines_ > 0) parts.push_back(Count(inner_blank_lines_, "blank line"));
  if (trailing > 0) parts.push_back(Count(trailing, "empty row") + " at the end of the file");
  if (!parts.empty())
    warnings.push_back({kEmptyRowsWarning, "skipped " + absl::StrJoin(parts, " and ")});
}

}  // namespace fitd
