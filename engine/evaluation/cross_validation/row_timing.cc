#include "engine/evaluation/cross_validation/row_timing.h"

#include <algorithm>

#include "engine/evaluation/work_context.h"

namespace fitd {
namespace {

constexpr size_t kTimedRows = 31;

// As a request would bring it: each categorical column has only that row's category.
Table OneRow(const Table& table, RowIndex row) {
  static constexpr int32_t kCodes[] = {kMissingCode, 0};
  Table one{1};
  for (const Column& column : table.columns) {
    Column& cell = one.columns.emplace_back(Column{column.type});
    if (column.type == ColumnType::kNumber) {
      cell.numbers = column.numbers.subspan(row, 1);
    } else if (column.IsMissing(row)) {
      cell.codes = std::span(kCodes).first(1);
    } else {
      const std::string_view category = column.categories[column.codes[row]];
      const auto end = std::make_shared<const uint64_t>(category.size());
      cell.codes = std::span(kCodes).last(1);
      cell.categories = {category, {end.get(), 1}};
      cell.storage = end;
    }
  }
  return one;
}

}  // namespace

double MicrosecondsPerRow(const Table& table, std::span<const RowIndex> rows,
                          absl::FunctionRef<void(const Table&)> score) {
  std::vector<double> seconds;
  for (size_t i = 0; i < kTimedRows; ++i) {
    const Table one = OneRow(table, rows[i * rows.size() / kTimedRows]);
    const Stopwatch watch;
    score(one);
    seconds.push_back(watch.seconds());
  }
  std::ranges::sort(seconds);
  return 1e6 * seconds[kTimedRows / 2];
}

}  // namespace fitd
