// The first rows of a CSV file, from which its dialect and its layout are decided.
#pragma once

#include "engine/table/readers/csv_cursor.h"

namespace fitd {

struct SampleRow {
  size_t begin;
  size_t end;
  std::vector<std::string> cells;

  size_t filled() const { return cells.size() - std::ranges::count(cells, std::string_view()); }
};

struct CsvSample {
  CsvDialect dialect;
  std::vector<SampleRow> rows;  // Without blank ones.
  size_t comments = 0;          // So many rows at the start begin with "# " or "##".
  size_t width = 0;             // The commonest number of cells among the others.
  size_t agreeing = 0;          // The rows that have it.
  size_t stray_quotes = 0;
  absl::Status cut_short;
};

// In the dialect that splits the most rows alike, or with the `given` separator if that is not 0.
// `fields` are the columns that the file should have, if they are known. Unless `whole`, it may be
// an error for which NeedsMoreText() holds.
absl::StatusOr<CsvSample> SampleCsvText(std::string_view text, bool whole, char given,
                                        std::span<const Field> fields);

// Whether a cell is a number, an amount or a date, and so would make a strange name.
bool IsValueCell(std::string_view cell);

// Whether most cells of a column are such values, apart from missing ones.
bool HoldsValueCells(std::span<const SampleRow> rows, size_t column);

inline size_t LineAt(std::string_view text, size_t offset) {
  return 1 + CountLineEnds(text.substr(0, offset));
}

}  // namespace fitd
