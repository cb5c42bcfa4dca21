#include "engine/features/text/sorting.h"

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/highway.h>

#include <algorithm>

namespace fitd {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Up to here, comparing all pairs costs less than the system call that seeds each of Highway's
// sorts.
constexpr size_t kMostRanked = 192;

// Puts each index after as many as are less than it, without a branch.
void SortByRank(std::span<uint32_t> indices) {
  const hn::CappedTag<int32_t, 16> tag;
  const size_t lanes = hn::Lanes(tag);
  int32_t values[kMostRanked] = {};
  int32_t ranks[kMostRanked];
  std::ranges::copy(indices, values);
  for (size_t i = 0; i < indices.size(); i += 2 * lanes) {
    const auto left = hn::LoadU(tag, values + i);
    const auto right = hn::LoadU(tag, values + i + lanes);
    auto left_ranks = hn::Zero(tag);
    auto right_ranks = hn::Zero(tag);
    for (size_t j = 0; j < indices.size(); ++j) {
      const auto other = hn::Set(tag, values[j]);
      left_ranks = hn::Sub(left_ranks, hn::VecFromMask(tag, hn::Lt(other, left)));
      right_ranks = hn::Sub(right_ranks, hn::VecFromMask(tag, hn::Lt(other, right)));
    }
    hn::StoreU(left_ranks, tag, ranks + i);
    hn::StoreU(right_ranks, tag, ranks + i + lanes);
  }
  uint8_t equals[kMostRanked] = {};
  for (size_t i = 0; i < indices.size(); ++i) indices[ranks[i] + equals[ranks[i]]++] = values[i];
}

// Bytes from `begin` on as one number that sorts as they do, with zeros past the string's end.
uint64_t Leading(const std::string& text, size_t begin, size_t count) {
  uint64_t bytes = 0;
  for (size_t i = begin; i < begin + count; ++i) {
    bytes = bytes << 8 | (i < text.size() ? static_cast<uint8_t>(text[i]) : 0);
  }
  return bytes;
}

}  // namespace

void SortIndices(std::span<uint32_t> indices) {
  if (indices.size() <= kMostRanked) return SortByRank(indices);
  thread_local const hwy::Sorter sorter;
  sorter(indices.data(), indices.size(), hwy::SortAscending());
}

std::vector<uint32_t> SortedOrder(std::span<const std::string> strings) {
  // A key is a string's first twelve bytes and its position. Only ties need the strings.
  std::vector<hwy::uint128_t> keys(strings.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    keys[i] = {.lo = Leading(strings[i], 8, 4) << 32 | i, .hi = Leading(strings[i], 0, 8)};
  }
  hwy::Sorter()(keys.data(), keys.size(), hwy::SortAscending());
  std::vector<uint32_t> order(keys.size());
  for (size_t begin = 0, end = 0; begin < keys.size(); begin = end) {
    const hwy::uint128_t first = keys[begin];
    for (; end < keys.size() && keys[end].hi == first.hi && (keys[end].lo ^ first.lo) >> 32 == 0;
         ++end) {
      order[end] = static_cast<uint32_t>(keys[end].lo);
    }
    std::sort(order.data() + begin, order.data() + end,
              [&](uint32_t a, uint32_t b) { return strings[a] < strings[b]; });
  }
  return order;
}

}  // namespace fitd
