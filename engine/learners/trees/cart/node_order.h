// Two ways to put a node's rows in the order of a feature: by the bins they fill, and by rank.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/base/rows.h"

namespace fitd {

struct alignas(64) BinMarks : std::array<uint8_t, 256> {};
using BinList = std::array<uint8_t, 256 + 8>;  // With room to write past the last.

// Lists the bins whose mark is not 0, ascending, and clears the marks.
std::span<uint8_t> TakeMarked(BinMarks& marks, BinList& list);

struct RankedPosition {
  uint32_t position;  // Among the node's rows.
  uint32_t rank;
};

class RankSorter {
 public:
  // Valid until the next Sort().
  struct Sorted {
    std::span<const RankedPosition> numbers;  // By rank, and then by position.
    std::span<const RankedPosition> missing;
  };

  Sorted Sort(const uint32_t* ranks, std::span<const RowIndex> rows);

 private:
  std::vector<RankedPosition> items_;
  std::vector<RankedPosition> spare_;
  std::vector<RankedPosition> missing_;
};

}  // namespace fitd
