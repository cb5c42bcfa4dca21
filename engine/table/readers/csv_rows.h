// Parses CSV rows in parallel, straight into typed columns.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/table/decimal_marks.h"
#include "engine/table/readers/csv_layout.h"
#include "engine/table/readers/empty_rows.h"

namespace fitd {

inline constexpr size_t kCsvBlockBytes = size_t{1} << 20;

// Some rows of a file, starting at the start of one.
struct CsvText {
  std::string_view text;
  size_t first_line;
  bool whole;  // It reaches the end of the file. If not, a last, incomplete row is left unread.
  RowPolicy policy = RowPolicy::kSkipEmpty;  // Only what it says of malformed rows counts here.
};

struct WantedColumn {
  size_t position;  // In the row. Each is wanted at most once.
  ColumnType type;
  // For numbers: a cell that is not a number, or is a code like 007, is reported, not refused.
  bool tentative = false;
  ColumnFormat format;
};

// What was seen in a column of numbers that is tentative, or whose decimal mark is open.
struct NumberFindings {
  bool all_numbers = true;     // If not, the column's values mean nothing.
  bool plain_integers = true;  // Every cell is empty or passes IsPlainInteger().
  // Of the cells without grouped digits, it tells only whether there are any of a kind.
  DecimalMarkVotes marks;
};

struct CsvRows {
  Table table;
  std::vector<NumberFindings> findings;  // One for each column.
  size_t bytes_read = 0;
  EmptyLines empty_lines;  // They are not in the table.
};

// Of several faults, reports the first in the file. `block_bytes` is the unit of parallel work, and
// does not change the result.
absl::StatusOr<CsvRows> ParseCsvRows(const CsvText& rows, const CsvLayout& layout,
                                     std::span<const WantedColumn> wanted,
                                     size_t block_bytes = kCsvBlockBytes);

}  // namespace fitd
