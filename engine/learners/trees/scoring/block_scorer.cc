#include "engine/learners/trees/scoring/block_scorer.h"

#include <algorithm>

#include "engine/base/buffer.h"
#include "engine/learners/trees/binning/bins.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/learners/trees/scoring/block_scorer.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::CappedTag<int8_t, 64>;
using ByteVector = hn::Vec<Bytes>;
using Test = ByteForest::Test;
constexpr size_t kStride = FeatureBlock::kMaxRows;

HWY_INLINE hn::Mask<Bytes> InTable(const uint8_t* categories,
                                   const BlockScorer::CategoryTable& table) {
#if HWY_TARGET == HWY_SCALAR
  const int bit = (table[*categories % 16 + *categories / 128 * 16] >> (*categories / 16 % 8)) & 1;
  return hn::Eq(hn::Set(Bytes(), static_cast<int8_t>(bit)), hn::Set(Bytes(), 1));
#else
  alignas(16) static constexpr uint8_t kBit[16] = {1, 2, 4, 8, 16, 32, 64, 128,
                                                   1, 2, 4, 8, 16, 32, 64, 128};
  const hn::RebindToUnsigned<Bytes> d;
  const auto category = hn::Load(d, categories);
  const auto low = hn::And(category, hn::Set(d, 15));
  const auto byte = hn::IfThenElse(hn::TestBit(category, hn::Set(d, 128)),
                                   hn::TableLookupBytes(hn::LoadDup128(d, &table[16]), low),
                                   hn::TableLookupBytes(hn::LoadDup128(d, table.data()), low));
  const auto bit = hn::TableLookupBytes(hn::LoadDup128(d, kBit), hn::ShiftRight<4>(category));
  return hn::RebindMask(Bytes(), hn::TestBit(byte, bit));
#endif
}

HWY_INLINE hn::Mask<Bytes> Above(const uint8_t* ranks, ByteVector rank) {
  return hn::Gt(hn::Load(Bytes(), reinterpret_cast<const int8_t*>(ranks)), rank);
}

HWY_INLINE ByteVector Move(ByteVector leaves, hn::Mask<Bytes> right, ByteVector from,
                           ByteVector to) {
  return hn::IfThenElse(hn::And(hn::Eq(leaves, from), right), to, leaves);
}

// Writes the leaf that each row reaches in one tree. Four vectors share the cost of reading a step.
void FindLeaves(std::span<const ByteForest::Step> steps, const BlockScorer::CategoryTable* tables,
                const uint8_t* codes, size_t rows, uint8_t* leaves) {
  const Bytes d;
  const size_t lanes = hn::Lanes(d);
  for (size_t row = 0; row < rows; row += 4 * lanes) {
    ByteVector at0 = hn::Zero(d), at1 = at0, at2 = at0, at3 = at0;
    const BlockScorer::CategoryTable* table = tables;
    for (const ByteForest::Step& step : steps) {
      const uint8_t* in =
          codes + (2 * step.channel + (step.test == Test::kHigherRankOrMissing)) * kStride + row;
      const ByteVector from = hn::Set(d, step.leaf);
      const ByteVector to = hn::Set(d, step.new_leaf);
      if (step.test == Test::kCategorySet) {
        at0 = Move(at0, InTable(in, *table), from, to);
        at1 = Move(at1, InTable(in + lanes, *table), from, to);
        at2 = Move(at2, InTable(in + 2 * lanes, *table), from, to);
        at3 = Move(at3, InTable(in + 3 * lanes, *table), from, to);
        ++table;
      } else {
        const ByteVector rank = hn::Set(d, step.rank);
        at0 = Move(at0, Above(in, rank), from, to);
        at1 = Move(at1, Above(in + lanes, rank), from, to);
        at2 = Move(at2, Above(in + 2 * lanes, rank), from, to);
        at3 = Move(at3, Above(in + 3 * lanes, rank), from, to);
      }
    }
    auto* out = reinterpret_cast<int8_t*>(leaves + row);
    hn::Store(at0, d, out);
    hn::Store(at1, d, out + lanes);
    hn::Store(at2, d, out + 2 * lanes);
    hn::Store(at3, d, out + 3 * lanes);
  }
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {
namespace {

HWY_EXPORT(FindLeaves);

constexpr size_t kStride = FeatureBlock::kMaxRows;

BlockScorer::CategoryTable TableOf(const CategorySet& set) {
  BlockScorer::CategoryTable table{};
  set.ForEach([&](uint8_t category) {
    table[category % 16 + category / 128 * 16] |= 1 << (category / 16 % 8);
  });
  return table;
}

// Adds one output of kCount trees, whose leaves are found, with one load and store for each row.
template <size_t kCount>
void AddValues(const std::array<const double*, kCount>& values, const uint8_t* leaves, size_t rows,
               size_t outputs, double* out) {
  for (size_t row = 0; row < rows; ++row) {
    double sum = out[row * outputs];
    for (size_t t = 0; t < kCount; ++t) sum += values[t][leaves[t * kStride + row]];
    out[row * outputs] = sum;
  }
}

}  // namespace

BlockScorer::BlockScorer(const ByteForest& forest) : forest_(forest) {
  for (const CategorySet& set : forest.category_sets) category_tables_.push_back(TableOf(set));
}

// Each channel has two runs of codes. A missing value has the lowest rank in the first, and the
// highest in the second.
void BlockScorer::Encode(const FeatureBlock& rows, uint8_t* codes) const {
  for (const ByteForest::Channel& channel : forest_.channels) {
    const std::span values(rows.feature(channel.feature), rows.rows);
    if (channel.is_category()) {
      std::ranges::transform(values, codes, CategoryOf);
    } else {
      RankValues(channel.thresholds, values, /*missing_rank=*/0, codes);
      std::transform(codes, codes + rows.rows, codes, ByteForest::Signed);
      std::transform(codes, codes + rows.rows, values.begin(), codes + kStride,
                     [](uint8_t rank, double value) -> uint8_t {
                       return std::isnan(value) ? ByteForest::Signed(ByteForest::kChannelThresholds)
                                                : rank;
                     });
    }
    // The vectors run past the last row.
    for (int run = 0; run < 2; ++run, codes += kStride)
      std::fill(codes + rows.rows, codes + kStride, 0);
  }
}

void BlockScorer::AddLeaves(const FeatureBlock& rows, std::span<double> out) const {
  thread_local Buffer<uint8_t> codes;
  const size_t bytes = 2 * forest_.channels.size() * kStride;
  if (codes.size() < bytes) codes = Buffer<uint8_t>(bytes);
  Encode(rows, codes.data());

  constexpr size_t kTreesAtOnce = 4;
  alignas(64) std::array<uint8_t, kTreesAtOnce * kStride> leaves;
  const auto find_leaves = HWY_DYNAMIC_DISPATCH(FindLeaves);
  const size_t outputs = forest_.outputs;
  for (size_t output = 0; output < outputs; ++output) {
    std::array<const double*, kTreesAtOnce> values;
    size_t pending = 0;
    for (size_t t = output; t < forest_.trees(); t += outputs) {
      const ByteForest::TreeStart& start = forest_.starts[t];
      find_leaves(forest_.StepsOf(t), category_tables_.data() + start.category_set, codes.data(),
                  rows.rows, &leaves[pending * kStride]);
      values[pending++] = &forest_.leaf_values[start.leaf];
      if (pending == kTreesAtOnce) {
        AddValues(values, leaves.data(), rows.rows, outputs, &out[output]);
        pending = 0;
      }
    }
    for (size_t t = 0; t < pending; ++t) {
      AddValues<1>({values[t]}, &leaves[t * kStride], rows.rows, outputs, &out[output]);
    }
  }
}

}  // namespace fitd
#endif
