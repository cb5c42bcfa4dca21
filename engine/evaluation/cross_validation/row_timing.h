#pragma once

#include <absl/functional/function_ref.h>

#include "engine/base/rows.h"
#include "engine/table/table.h"

namespace fitd {

// The median time that score() takes for a table of one row, over some of `rows` of `table`.
double MicrosecondsPerRow(const Table& table, std::span<const RowIndex> rows,
                          absl::FunctionRef<void(const Table&)> score);

}  // namespace fitd
