#include "engine/evaluation/inspection/row_store.h"

#include "engine/base/hash.h"
#include "engine/base/parallel.h"

namespace fitd {

void RowStore::Cells::Append(const Column& column, std::span<const RowIndex> rows) {
  type = column.type;
  spelled_by_fitd |= column.spelled_by_fitd;
  if (type == ColumnType::kNumber) {
    const size_t start = numbers.size();
    numbers.resize(start + rows.size());
    for (size_t i = 0; i < rows.size(); ++i) numbers[start + i] = column.numbers[rows[i]];
    return;
  }
  for (const RowIndex row : rows) {
    if (column.IsMissing(row)) {
      codes.push_back(kMissingCode);
      continue;
    }
    const std::string_view category = column.categories[column.codes[row]];
    const auto [entry, added] = code_of.try_emplace(std::string(category), ends.size());
    if (added) ends.push_back(text.append(category).size());
    codes.push_back(entry->second);
  }
}

Column RowStore::Cells::View() const {
  return {type, numbers, codes, {text, ends}, spelled_by_fitd};
}

bool RowStore::Keeps(size_t number) const { return MixBits(number + 1) <= bound_; }

void RowStore::HalveSample() {
  bound_ /= 2;
  std::vector<RowIndex> positions;
  for (RowIndex position = 0; position < numbers_.size(); ++position) {
    if (Keeps(numbers_[position])) positions.push_back(position);
  }
  std::erase_if(numbers_, [&](RowIndex number) { return !Keeps(number); });
  for (Cells& cells : cells_) {
    Cells fewer;
    fewer.Append(cells.View(), positions);
    cells = std::move(fewer);
  }
}

void RowStore::Add(const Table& table, Rows rows) {
  if (columns_.empty()) return;
  std::vector<RowIndex> positions;
  for (RowIndex position = 0; position < rows.size(); ++position) {
    if (Keeps(seen_ + position)) positions.push_back(position);
    while (numbers_.size() + positions.size() > capacity_) {
      HalveSample();
      std::erase_if(positions, [&](RowIndex earlier) { return !Keeps(seen_ + earlier); });
    }
  }
  for (RowIndex& position : positions) {
    numbers_.push_back(seen_ + position);
    position = rows[position];
  }
  seen_ += rows.size();
  ParallelFor(cells_.size(),
              [&](size_t i) { cells_[i].Append(table.columns[columns_[i]], positions); });
}

Table RowStore::table() const {
  Table table{numbers_.size()};
  for (const Cells& cells : cells_) table.columns.push_back(cells.View());
  return table;
}

}  // namespace fitd
