#pragma once

#include <absl/container/flat_hash_map.h>

#include "engine/base/rows.h"
#include "engine/table/table.h"

namespace fitd {

// Keeps some columns of rows that arrive in batches: all rows, or else a random sample of at least
// about half of `capacity`. Which are kept depends only on their numbers.
class RowStore {
 public:
  RowStore(std::vector<size_t> columns, size_t capacity)
      : columns_(std::move(columns)), capacity_(capacity), cells_(columns_.size()) {}

  void Add(const Table& table, Rows rows);

  // Their places in the batches.
  std::span<const size_t> columns() const { return columns_; }
  // Those columns of the kept rows. It views this.
  Table table() const;
  // Among all rows that arrived, from 0.
  std::span<const RowIndex> numbers() const { return numbers_; }

 private:
  struct Cells {
    void Append(const Column& column, std::span<const RowIndex> rows);
    Column View() const;

    ColumnType type = ColumnType::kNumber;
    bool spelled_by_fitd = false;
    std::vector<double> numbers;
    std::vector<int32_t> codes;
    std::string text;
    std::vector<uint64_t> ends;
    absl::flat_hash_map<std::string, int32_t> code_of;
  };

  bool Keeps(size_t number) const;
  void HalveSample();

  std::vector<size_t> columns_;
  size_t capacity_;
  std::vector<Cells> cells_;
  std::vector<RowIndex> numbers_;
  size_t seen_ = 0;
  uint64_t bound_ = ~uint64_t{0};  // A row is kept if its number's hash is at most this.
};

}  // namespace fitd
