#pragma once

#include <vector>

#include "engine/base/random.h"
#include "engine/base/rows.h"

namespace fitd {

// Lets a learner pass over more rows than it can hold: it copies one window of them at a time, and
// shuffles within that. A window gathers short runs from all over the table, so it is a fair sample
// even of a sorted one, and still reads the columns in long pieces.
class RowWindows {
 public:
  // The learner needs `row_bytes` for each row that it holds, and may spend a part of
  // `memory_bytes`.
  RowWindows(size_t rows, size_t row_bytes, double memory_bytes);

  size_t count() const { return count_; }
  size_t most_rows() const;

  // Reassigns the runs to windows.
  void Shuffle(Random& random);
  // Ascending.
  std::vector<RowIndex> Window(size_t window) const;

 private:
  size_t rows_;
  size_t count_;
  std::vector<RowIndex> runs_;
};

}  // namespace fitd
