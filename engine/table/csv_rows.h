// Parses CSV rows in parallel, straight into typed columns.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/table/csv_layout.h"
#include "engine/table/table.h"

namespace fitd {

// Some rows of a file, starting at the start of one.
struct CsvText {
  std::string_view text;
  size_t first_line;
  bool whole;  // It reaches the end of the file. If not, a last, incomplete row is left unread.
};

struct WantedColumn {
  size_t position;  // In the row. Each is wanted at most once.
  ColumnType type;
  // For numbers: a cell that is no number, or is a code like 007, is reported, not refused.
  bool tentative = false;
  DateOrder date_order = DateOrder::kUnknown;
};

// What was seen in a tentative column.
struct NumberFindings {
  bool all_numbers = true;     // If not, the column's values mean nothing.
  bool plain_integers = true;  // Every cell is empty or passes IsPlainInteger().
};

struct CsvRows {
  Table table;
  std::vector<NumberFindings> findings;  // One for each column.
  size_t bytes_read = 0;
  // Rows with no value at all that stand before a row with one. They are not in the table.
  size_t inner_blank_rows = 0;
  size_t trailing_blank_rows = 0;
};

// Of several faults, reports the first in the file. `block_bytes` is the unit of parallel work, and
// does not change the result.
absl::StatusOr<CsvRows> ParseCsvRows(const CsvText& rows, const CsvLayout& layout,
                                     std::span<const WantedColumn> wanted,
                                     size_t block_bytes = size_t{1} << 20);

}  // namespace fitd
