// What the first rows of a table are: names, units or data. In all of this, `rows` start with the
// row in question, and the rest are those below it.
#pragma once

#include "engine/table/readers/csv_sample.h"

namespace fitd {

// Whether the row names the columns; or nothing, if it could as well be data. `fields` are the
// columns that the file should have, if they are known.
std::optional<bool> IsHeaderRow(std::span<const SampleRow> rows, std::span<const Field> fields);

// Whether the row has a unit, such as [m] or km/h, over each column of numbers.
bool IsUnitsRow(std::span<const SampleRow> rows);

// Whether the row is a header that has no cell for the row names that start all others, as R writes
// it.
bool IsHeaderOverRowNames(std::string_view text, std::span<const SampleRow> rows);

// The name of a column in a file without a header, counted from 0.
inline std::string NumberedColumn(size_t position) {
  return "column_" + std::to_string(position + 1);
}

}  // namespace fitd
