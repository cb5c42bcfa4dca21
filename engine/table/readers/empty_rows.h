// The lines of a CSV file that hold no value.
#pragma once

#include <utility>
#include <vector>

#include "engine/base/warning.h"
#include "engine/table/readers/row_parser.h"

namespace fitd {

// Those among some rows with values. An empty row has separators, or is the blank line of a file
// with one column, where that is how a missing value is written. Any other blank line is spacing.
class EmptyLines {
 public:
  void AddRow() {
    ++rows_;
    inner_blank_lines_ += std::exchange(trailing_blank_lines_, 0);
  }
  void AddEmptyRow() { AddRun({rows_, 1}); }
  void AddBlankLine() { ++trailing_blank_lines_; }
  void AddRepeatedHeader() { ++repeated_headers_; }
  // Those of the text that follows.
  void Append(const EmptyLines& later);

  size_t rows() const { return rows_; }

  // `table` has the last rows that were added. Puts a row of missing values wherever an empty row
  // stands before one of them. Empty rows after the last one wait for the next call.
  absl::Status Restore(Table& table);

  // Counts what was skipped: the empty rows that were not restored, and blank lines before a row.
  void Warn(std::vector<Warning>& warnings) const;

  bool operator==(const EmptyLines&) const = default;

 private:
  struct Run {
    size_t rows_before;
    size_t count;

    bool operator==(const Run&) const = default;
  };

  void AddRun(Run run);

  size_t rows_ = 0;
  SpillVector<Run> runs_;  // Of empty rows, in order.
  size_t repeated_headers_ = 0;
  size_t inner_blank_lines_ = 0;
  size_t trailing_blank_lines_ = 0;
};

}  // namespace fitd
