// Hashes of rows by their values, whichever file they came from. Model files store what is derived
// from them, so they must never change.
#pragma once

#include "engine/base/rows.h"
#include "engine/table/table.h"

namespace fitd {

// Numbers that agree to about 11 digits are one, since a program that saves a table again may round
// the last few. So are all missing values, and 0 and -0.
uint64_t HashNumber(double value);

// One hash for each of `rows` of `table`, from its cells in `columns`.
SpillVector<uint64_t> HashRows(const Table& table, std::span<const uint32_t> columns, Rows rows);

}  // namespace fitd
