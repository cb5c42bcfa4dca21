// Finds how a CSV file was written from its first rows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/table/decimal_marks.h"
#include "engine/table/readers/csv_cursor.h"

namespace fitd {

struct CsvLayout {
  CsvDialect dialect;
  std::vector<std::string> names;  // One for each cell of a row; empty for a column to pass over.
  // Of the first rows. They may warn of a reading or refuse it, but never change it.
  DecimalMarkVotes marks;
  bool has_header = true;
  size_t header_line = 1;   // Or without a header, the line of the first row.
  std::string header_text;  // Lines that repeat it are skipped. May be empty.
  size_t body_offset = 0;
  std::vector<Warning> warnings;
};

// Looks at a fixed amount of `text`, the start of a UTF-8 file, so the result does not depend on
// how much more has arrived. Unless `whole`, it may be an error for which NeedsMoreText() holds.
// `fields` are the columns that the file should have, if they are known.
absl::StatusOr<CsvLayout> DetectLayout(std::string_view text, bool whole,
                                       const ReadOptions& options,
                                       std::span<const Field> fields = {});

bool NeedsMoreText(const absl::Status& status);

// Refusals that the header and the rows share.
absl::Status InvalidTextError(std::string_view place, std::string_view cell);
absl::Status OpenQuoteError(size_t line);
absl::Status RowTooLongError(size_t line);

}  // namespace fitd
