// One cell of a column of numbers or dates, read by the column's format alone.
#pragma once

#include <optional>

#include "engine/table/table.h"

namespace fitd {

// Its value, or kMissing for an empty cell or a missing-value marker; or nothing if it is
// malformed.
std::optional<double> ParseCell(std::string_view cell, ColumnType type, const ColumnFormat& format);

// Why it is malformed, and which option would accept it. `place` is such as "line 12".
absl::Status BadCellError(std::string_view place, const Field& field, std::string_view cell);

}  // namespace fitd
