#include "engine/learners/trees/cart/node_order.h"

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/learners/trees/binning/ranked_features.h"

namespace fitd {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kMaxDigitBits = 11;
constexpr size_t kMostCounted = 48;

// A bit for each of 64 marks, which are cleared.
uint64_t TakeWord(uint8_t* marks) {
  const hn::CappedTag<uint8_t, 32> d;
  uint64_t word = 0;
  for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
    std::array<uint8_t, 8> bytes{};
    hn::StoreMaskBits(d, hn::Ne(hn::Load(d, marks + i), hn::Zero(d)), bytes.data());
    hn::Store(hn::Zero(d), d, marks + i);
    uint32_t bits = 0;
    std::memcpy(&bits, bytes.data(), sizeof(bits));
    word |= uint64_t{bits} << i;
  }
  return word;
}

// Each item goes behind as many as are lower. For a few items, vectors do those n^2 comparisons
// sooner than a sort recovers from its mispredicted branches.
void SortByCounting(std::span<const RankedPosition> items, RankedPosition* out) {
  constexpr size_t kLanes = 8;
  std::array<uint32_t, kMostCounted> ranks{};
  std::array<uint8_t, kMostCounted> ties{};
  for (size_t i = 0; i < items.size(); ++i) ranks[i] = items[i].rank;
  for (size_t first = 0; first < items.size(); first += kLanes) {
    using Lanes = uint32_t __attribute__((vector_size(4 * kLanes)));
    Lanes own, lower{};
    std::memcpy(&own, &ranks[first], sizeof(own));
    for (const RankedPosition& item : items) lower -= item.rank < own;  // True is -1.
    for (size_t i = first; i < std::min(first + kLanes, items.size()); ++i) {
      const uint32_t place = lower[i - first];
      out[place + ties[place]++] = items[i];
    }
  }
}

// One stable pass of a radix sort, on `bits` bits of the rank less `lowest`.
void SortByDigit(std::span<const RankedPosition> items, uint32_t lowest, size_t shift, size_t bits,
                 RankedPosition* out) {
  std::array<uint32_t, size_t{1} << kMaxDigitBits> storage;
  const std::span starts(storage.data(), size_t{1} << bits);
  std::ranges::fill(starts, 0);
  const auto digit = [&](RankedPosition item) {
    return (item.rank - lowest) >> shift & (starts.size() - 1);
  };
  for (const RankedPosition item : items) ++starts[digit(item)];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), uint32_t{0});
  for (const RankedPosition item : items) out[starts[digit(item)]++] = item;
}

}  // namespace

std::span<uint8_t> TakeMarked(BinMarks& marks, BinList& list) {
  size_t count = 0;
  for (size_t first = 0; first < marks.size(); first += 64) {
    uint64_t word = TakeWord(&marks[first]);
    uint8_t* out = &list[count];
    count += std::popcount(word);
    // Eight at a time, needed or not, so that in a small node this branch is predictable.
    do {
      for (int i = 0; i < 8; ++i, word &= word - 1) *out++ = first + std::countr_zero(word);
    } while (word != 0);
  }
  return {list.data(), count};
}

RankSorter::Sorted RankSorter::Sort(const uint32_t* ranks, std::span<const RowIndex> rows) {
  if (items_.size() < rows.size()) {
    items_.resize(rows.size());
    spare_.resize(rows.size());
  }
  missing_.clear();
  size_t count = 0;
  uint32_t lowest = RankedFeatures::kMissingRank;
  uint32_t highest = 0;
  for (uint32_t position = 0; position < rows.size(); ++position) {
    const uint32_t rank = ranks[rows[position]];
    if (rank == RankedFeatures::kMissingRank) {
      missing_.push_back({position, rank});
      continue;
    }
    items_[count++] = {position, rank};
    lowest = std::min(lowest, rank);
    highest = std::max(highest, rank);
  }
  if (count <= kMostCounted) {
    SortByCounting({items_.data(), count}, spare_.data());
    return {{spare_.data(), count}, missing_};
  }
  // A pass costs its items and its digits, so there should be no more digits than items.
  const size_t bits = std::bit_width(highest - lowest);
  const size_t passes = BlockCount(bits, std::min<size_t>(std::bit_width(count), kMaxDigitBits));
  for (size_t pass = 0; pass < passes; ++pass) {
    const size_t digit_bits = BlockCount(bits, passes);
    SortByDigit({items_.data(), count}, lowest, pass * digit_bits, digit_bits, spare_.data());
    items_.swap(spare_);
  }
  return {{items_.data(), count}, missing_};
}

}  // namespace fitd
