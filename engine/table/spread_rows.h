// Samples that cover a table from its first row to its last, and keep the rows' order.
#pragma once

#include <vector>

#include "engine/base/random.h"
#include "engine/base/rows.h"

namespace fitd {

// At most `count` of `rows`, at even steps.
std::vector<RowIndex> Thin(std::span<const RowIndex> rows, size_t count);

// One of `rows` at random from each of at most `count` equal stretches. Even steps could keep pace
// with a cycle in the rows.
std::vector<RowIndex> DrawSpread(Rows rows, size_t count, Random& random);

}  // namespace fitd
