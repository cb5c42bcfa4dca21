// What stands below a table: notes, and a row of totals.
#pragma once

#include <map>

#include "engine/table/readers/csv_layout.h"

namespace fitd {

// Only so much of a file's end is looked at. A stream holds it back until the end has come.
inline constexpr size_t kFooterBytes = size_t{64} << 10;

// Adds up a table's columns of numbers, batch by batch.
class ColumnTotals {
 public:
  void Add(size_t position, const ColumnFormat& format, std::span<const double> numbers);
  // Whether `cells` are a row that holds the sums of enough of the columns.
  bool AreIn(std::span<const std::string> cells) const;

 private:
  struct Total {
    ColumnFormat format;
    double sum = 0;
    size_t values = 0;
  };
  std::map<size_t, Total> totals_;
};

struct CsvFooter {
  size_t offset;     // Where it starts in the text.
  size_t lines = 0;  // Without blank ones.
  std::string first_note;

  // The last row above it, if that may be one of totals. ColumnTotals tells.
  std::vector<std::string> totals;
  size_t totals_offset = 0;
  bool has_totals = false;  // Once that is confirmed.

  void Warn(std::vector<Warning>& warnings) const;
};

// `text` starts at a row, and ends the file. `lines` is what the user said, if anything.
CsvFooter FindFooter(std::string_view text, const CsvLayout& layout, std::optional<size_t> lines);

}  // namespace fitd
