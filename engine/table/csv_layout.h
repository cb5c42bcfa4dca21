// Finds how a CSV file was written from its first rows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/table/row_parser.h"

namespace fitd {

// How much of a file's start decides how it is read.
inline constexpr size_t kSampleRows = 1000;
inline constexpr size_t kSampleBytes = size_t{256} << 10;

struct CsvLayout {
  char separator = ',';
  char decimal_mark = 0;           // As ParseWrittenNumber() takes it.
  std::vector<std::string> names;  // One for each cell of a row; empty for a column to pass over.
  std::vector<DateOrder> date_orders;  // For each of those: what its first rows leave no doubt of.
  size_t header_line = 1;
  size_t body_offset = 0;
  std::vector<Warning> warnings;
};

// Looks at a fixed amount of `text`, the start of a UTF-8 file, so the answer does not depend on
// how much more has arrived. Unless `whole`, it may be an error for which NeedsMoreText() holds.
absl::StatusOr<CsvLayout> DetectLayout(std::string_view text, bool whole,
                                       const ReadOptions& options);

bool NeedsMoreText(const absl::Status& status);

// Refusals that the header and the rows share.
absl::Status InvalidTextError(size_t line, std::string_view cell);
absl::Status OpenQuoteError(size_t line);
absl::Status RowTooLongError(size_t line);

}  // namespace fitd
