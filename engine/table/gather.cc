#include "engine/table/gather.h"

namespace fitd {

Column Gather(const Column& column, std::span<const RowIndex> rows) {
  if (column.type == ColumnType::kNumber) {
    std::vector<double> numbers;
    numbers.reserve(rows.size());
    for (const RowIndex row : rows) numbers.push_back(column.numbers[row]);
    return NumberColumn(std::move(numbers));
  }
  const auto codes = std::make_shared<std::vector<int32_t>>();
  for (const RowIndex row : rows) codes->push_back(column.codes[row]);
  return {.type = column.type, .codes = *codes, .categories = column.categories, .storage = codes};
}

Table Gather(const Table& table, std::span<const RowIndex> rows) {
  Table gathered{rows.size()};
  for (const Column& column : table.columns) gathered.columns.push_back(Gather(column, rows));
  return gathered;
}

}  // namespace fitd
