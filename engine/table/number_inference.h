#pragma once

#include "engine/table/dataset.h"

namespace fitd {

// With no more distinct values than this, cells such as 1, 2, 3, "4+" or "36 months" are
// categories.
inline constexpr size_t kFewCategories = 12;

// Some of a column's distinct cells, and their rows.
struct CellCounter {
  size_t distinct = 0;
  size_t rows = 0;

  void Add(size_t count) {
    ++distinct;
    rows += count;
  }
};

// Returns whether a column of strings holds numbers, and if so makes it that. `counts` has the rows
// of each of its categories.
bool InferNumbers(std::span<const size_t> counts, InferredColumn& column);

}  // namespace fitd
