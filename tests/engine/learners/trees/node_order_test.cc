#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "engine/base/random.h"
#include "engine/learners/trees/cart/node_order.h"

namespace fitd {
namespace {

TEST(RankSorter, AgreesWithAStableSort) {
  Random random(1);
  RankSorter sorter;
  for (const size_t count : {1, 7, 8, 9, 48, 49, 300, 5000}) {
    for (const uint64_t bound : {1U, 20U, 70'000U, 4'000'000'000U}) {
      std::vector<uint32_t> ranks(count);
      for (uint32_t& rank : ranks) rank = 5 + random.Below(bound);
      std::vector<RowIndex> rows(count);
      std::iota(rows.begin(), rows.end(), 0);
      std::vector<RowIndex> sorted;
      for (const auto item : sorter.Sort(ranks.data(), rows).numbers)
        sorted.push_back(item.position);
      std::ranges::stable_sort(rows, {}, [&](RowIndex row) { return ranks[row]; });
      ASSERT_EQ(sorted, rows) << count << " below " << bound;
    }
  }
}

}  // namespace
}  // namespace fitd
