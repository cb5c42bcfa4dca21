#pragma once

#include "engine/base/rows.h"
#include "engine/table/table.h"

namespace fitd {

// The `rows` of a column or table, which may repeat, in that order. Categorical columns still view
// the original's categories.
Column Gather(const Column& column, std::span<const RowIndex> rows);
Table Gather(const Table& table, std::span<const RowIndex> rows);

}  // namespace fitd
