#pragma once

#include "engine/table/table.h"
#include "fitd/runtime.h"

namespace fitd {

// Reads a caller's cells as a table of one row, by the rules for a request's. It keeps its memory
// from row to row.
class RowReader {
 public:
  // The table views the cells, and lasts until the next call.
  absl::Status Read(std::span<const Field> fields, std::span<const fitd_cell> cells,
                    bool keeps_malformed = false);
  const Table& table() const { return table_; }

 private:
  // What one column views.
  struct Slot {
    double number;
    int32_t code;
    uint64_t text_size;
  };

  // Returns whether the column is then of its field's type, and valid.
  bool View(const Field& field, const fitd_cell& cell, Slot& slot, Column& column);

  Table table_{1};
  std::vector<Slot> slots_;
};

}  // namespace fitd
