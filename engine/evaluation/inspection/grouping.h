// Rows in groups by a column's values.
#pragma once

#include "engine/table/table.h"

namespace fitd {

inline constexpr char kOtherGroup[] = "(other)";

struct Grouping {
  std::vector<std::string> names;
  std::vector<uint32_t> of_row;
};

struct GroupLimits {
  size_t most_numbers;     // With more distinct numbers or dates, the groups are ranges.
  size_t ranges;           // Of about equally many rows.
  size_t most_categories;  // The rarer ones form one group.
};

// Numbers and dates ascend, categories start with the most common, and the last group has the
// missing values. A group may be empty.
Grouping GroupRows(ColumnType type, const Column& column, const GroupLimits& limits);

// A number or a date, as a column of `type` would read it back.
std::string ValueText(ColumnType type, double value);

}  // namespace fitd
