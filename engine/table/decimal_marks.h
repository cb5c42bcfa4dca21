// What cells show of their decimal mark.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/base/warning.h"
#include "engine/table/table.h"

namespace fitd {

// The cells that are evidence for one mark.
struct MarkVotes {
  size_t sure = 0;      // Such as 1.5 and 1,250.5 for the point.
  size_t grouped = 0;   // Those of them such as 1,250.5.
  size_t doubtful = 0;  // Such as 1.250, where the mark could also group thousands.
  size_t distinct = 0;  // At least so many of the sure cells differ.
  std::string first_sure;
  std::string first_doubtful;
};

struct DecimalMarkVotes {
  MarkVotes points;
  MarkVotes commas;

  void Add(std::string_view cell, size_t rows = 1);
  // Those of later cells.
  void Add(const DecimalMarkVotes& later);
  // For the strings of a column whose decimal mark is open. It counts only what CheckOneMark()
  // needs, and so passes most cells at a glance.
  void Watch(std::string_view cell);

  bool empty() const { return points.sure + points.doubtful + commas.sure + commas.doubtful == 0; }
};

// The votes of a column that was read as strings; none unless most of its cells are numbers.
DecimalMarkVotes VotesOf(const Column& strings);

struct NumberFormats {
  std::vector<ColumnFormat> columns;
  char file_mark = 0;  // Set if all columns agree on a mark that lets digits be grouped.
  std::vector<Warning> warnings;
};

// A column's own cells decide its mark, and failing that the other columns do, if they agree.
NumberFormats InferNumberFormats(std::span<const DecimalMarkVotes> columns, char separator);

// Where the mark is open, 1.250 is read with a point. That is refused once another cell has shown a
// decimal comma, since reading it otherwise would let one row change another.
absl::Status CheckOneMark(const DecimalMarkVotes& open_columns);

inline constexpr char kAssumedMarkWarning[] = "DECIMAL_MARK_ASSUMED";

// Where commas do not separate, the file may be from a country whose points group thousands.
void WarnOfAssumedPoint(const DecimalMarkVotes& open_columns, char separator,
                        std::vector<Warning>& warnings);

}  // namespace fitd
