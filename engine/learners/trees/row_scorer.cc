#include "engine/learners/trees/row_scorer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "engine/base/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/learners/trees/row_scorer.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Writes the leaf that the row reaches in each tree of a band. `ranks` are `tables` runs of 16, and
// `right_trees` has a word for each step and one to spare. Where the number of tables is a
// constant, they stay in registers.
template <bool kHasLevels, typename Count>
HWY_INLINE void ReplayBand(std::span<const RowScorer::BandStep> steps,
                           const int8_t* HWY_RESTRICT ranks, Count tables,
                           const uint64_t* right_trees, uint8_t* HWY_RESTRICT leaves) {
#if HWY_TARGET == HWY_SCALAR
  static_cast<void>(tables);
  std::fill_n(leaves, RowScorer::kBandTrees, 0);
  for (size_t i = 0; i < steps.size(); ++i) {
    for (size_t t = 0; t < RowScorer::kBandTrees; ++t) {
      const bool right = (ranks[steps[i].channel[t]] > steps[i].rank[t]) |
                         (kHasLevels && (right_trees[i] >> t & 1));
      if (right & (leaves[t] == static_cast<uint8_t>(steps[i].leaf[t]))) leaves[t] = i + 1;
    }
  }
#else
  const hn::CappedTag<int8_t, RowScorer::kBandTrees> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  for (size_t lane = 0; lane < RowScorer::kBandTrees; lane += hn::Lanes(d)) {
    auto at = hn::Zero(du);
    auto new_leaf = hn::Zero(du);
    [[maybe_unused]] const auto* right_bits =
        reinterpret_cast<const uint8_t*>(right_trees) + lane / 8;
    for (const RowScorer::BandStep& step : steps) {
      const auto channel = hn::BitCast(d, hn::Load(du, &step.channel[lane]));
      const auto entry = hn::And(channel, hn::Set(d, 15));
      const auto table_start = hn::Xor(channel, entry);
      auto rank = hn::TableLookupBytes(hn::LoadDup128(d, ranks), entry);
      for (size_t start = 16; start < 16 * tables; start += 16) {
        const auto found = hn::TableLookupBytes(hn::LoadDup128(d, ranks + start), entry);
        rank = hn::IfThenElse(hn::Eq(table_start, hn::Set(d, static_cast<int8_t>(start))), found,
                              rank);
      }
      auto right = hn::Gt(rank, hn::Load(d, &step.rank[lane]));
      if constexpr (kHasLevels) {
        right = hn::Or(right, hn::LoadMaskBits(d, right_bits));
        right_bits += sizeof(uint64_t);
      }
      new_leaf = hn::Add(new_leaf, hn::Set(du, 1));
      const auto is_here = hn::Eq(at, hn::BitCast(du, hn::Load(d, &step.leaf[lane])));
      const auto moves = hn::And(is_here, hn::RebindMask(du, right));
      // Without mask registers a blend costs more than this: a new leaf has the highest number yet.
      at = HWY_TARGET <= HWY_AVX3 ? hn::IfThenElse(moves, new_leaf, at)
                                  : hn::Max(at, hn::IfThenElseZero(moves, new_leaf));
    }
    hn::StoreU(at, du, leaves + lane);
  }
#endif
}

template <bool kHasLevels>
void ReplayBands(std::span<const RowScorer::BandStep> steps, std::span<const size_t> starts,
                 const int8_t* ranks, size_t tables, const uint64_t* right_trees, uint8_t* leaves) {
  for (size_t band = 0; band + 1 < starts.size(); ++band, leaves += RowScorer::kBandTrees) {
    const auto own = steps.subspan(starts[band], starts[band + 1] - starts[band]);
    const uint64_t* right = right_trees + starts[band];
    if (tables == 1) {
      ReplayBand<kHasLevels>(own, ranks, std::integral_constant<size_t, 1>(), right, leaves);
    } else if (tables == 2) {
      ReplayBand<kHasLevels>(own, ranks, std::integral_constant<size_t, 2>(), right, leaves);
    } else {
      ReplayBand<kHasLevels>(own, ranks, tables, right, leaves);
    }
  }
}

void FindLeaves(std::span<const RowScorer::BandStep> steps, std::span<const size_t> starts,
                const int8_t* ranks, size_t tables, bool has_levels, const uint64_t* right_trees,
                uint8_t* leaves) {
  (has_levels ? ReplayBands<true> : ReplayBands<false>)(steps, starts, ranks, tables, right_trees,
                                                        leaves);
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {
namespace {

HWY_EXPORT(FindLeaves);

constexpr size_t kBandTrees = RowScorer::kBandTrees;
constexpr size_t kMaxChannels = 256;
constexpr size_t kTableChannels = 16;

std::vector<size_t> BandStarts(const ByteForest& forest) {
  std::vector<size_t> starts(1);
  for (size_t tree = 0; tree < forest.trees(); ++tree) {
    if (tree % kBandTrees == 0) starts.push_back(starts.back());
    starts.back() =
        std::max(starts.back(), starts[tree / kBandTrees] + forest.StepsOf(tree).size());
  }
  return starts;
}

// Calls visit(tree, index of the step in it, channel, levels) for each step that sends levels
// right. A number's gap counts as a level.
template <typename Visit>
void ForEachLevelSet(const ByteForest& forest, Visit visit) {
  LevelSet gap;
  gap.Add(LevelOf(NAN));
  auto set = forest.level_sets.begin();
  for (size_t tree = 0; tree < forest.trees(); ++tree) {
    const std::span<const ByteForest::Step> steps = forest.StepsOf(tree);
    for (size_t i = 0; i < steps.size(); ++i) {
      using enum ByteForest::Test;
      if (steps[i].test != kHigherRank)
        visit(tree, i, steps[i].channel, steps[i].test == kLevelSet ? *set++ : gap);
    }
  }
}

// For each channel, the levels that go right somewhere.
std::vector<LevelSet> TestedLevels(const ByteForest& forest) {
  std::vector<LevelSet> tested(forest.channels.size());
  ForEachLevelSet(forest, [&](size_t, size_t, size_t channel, const LevelSet& set) {
    for (size_t i = 0; i < set.bits.size(); ++i) tested[channel].bits[i] |= set.bits[i];
  });
  return tested;
}

}  // namespace

RowScorer::RankTable::RankTable(std::span<const double> thresholds) {
  static_assert(ByteForest::kChannelThresholds < 16 * 16, "the last run must end in infinity");
  for (size_t i = 0; i < 16 * 16; ++i) {
    lasts[i / 16] = runs[i / 16][i % 16] = i < thresholds.size() ? thresholds[i] : INFINITY;
  }
}

inline uint8_t RowScorer::RankTable::CountBelow(double value) const {
  const auto count_in = [value](const Run& run) {
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::CappedTag<double, 16> d;
    size_t count = 0;
    for (size_t i = 0; i < run.size(); i += hn::Lanes(d)) {
      count += hn::CountTrue(d, hn::Lt(hn::LoadU(d, &run[i]), hn::Set(d, value)));
    }
    return count;
  };
  const size_t run = count_in(lasts);
  return 16 * run + count_in(runs[run]);
}

bool RowScorer::Suits(const ByteForest& forest) {
  if (forest.channels.size() > kMaxChannels) return false;
  size_t levels = 0;
  for (const LevelSet& set : TestedLevels(forest)) set.ForEach([&](uint8_t) { ++levels; });
  const size_t steps = BandStarts(forest).back();
  const size_t bytes = steps * (sizeof(BandStep) + levels * sizeof(uint64_t));
  // On AVX2, a walk through one tree takes about as long as 16 passes over a band's step.
  const size_t passes = steps * (BlockCount(forest.channels.size(), kTableChannels) + 2);
  return passes <= 16 * forest.trees() && bytes <= 128 * forest.leaf_values.size();
}

RowScorer::RowScorer(const ByteForest& forest) : forest_(forest), band_starts_(BandStarts(forest)) {
  BandStep idle{};
  idle.rank.fill(std::numeric_limits<int8_t>::max());
  steps_.assign(band_starts_.back(), idle);
  for (size_t tree = 0; tree < forest.trees(); ++tree) {
    size_t next = band_starts_[tree / kBandTrees];
    const size_t lane = tree % kBandTrees;
    for (const ByteForest::Step& step : forest.StepsOf(tree)) {
      BandStep& band_step = steps_[next++];
      band_step.leaf[lane] = step.leaf;
      if (step.test == ByteForest::Test::kLevelSet) continue;
      band_step.channel[lane] = step.channel;
      band_step.rank[lane] = step.rank;
    }
  }
  for (const ByteForest::Channel& channel : forest.channels) {
    rank_tables_.emplace_back(channel.thresholds);
  }
  LayOutLevels();
}

void RowScorer::LayOutLevels() {
  const std::vector<LevelSet> tested = TestedLevels(forest_);
  run_of_level_.resize(tested.size());
  size_t runs = 1;
  for (size_t channel = 0; channel < tested.size(); ++channel) {
    tested[channel].ForEach([&](uint8_t level) { run_of_level_[channel][level] = runs++; });
  }
  right_trees_.resize(runs * steps_.size());
  ForEachLevelSet(forest_, [&](size_t tree, size_t i, size_t channel, const LevelSet& set) {
    const size_t step = band_starts_[tree / kBandTrees] + i;
    const uint64_t bit = uint64_t{1} << (tree % kBandTrees);
    set.ForEach([&](uint8_t level) {
      right_trees_[run_of_level_[channel][level] * steps_.size() + step] |= bit;
    });
  });
}

bool RowScorer::Encode(const FeatureBlock& rows, size_t row, int8_t* ranks,
                       uint64_t* right_trees) const {
  const size_t steps = steps_.size();
  bool has_levels = false;
  for (size_t c = 0; c < forest_.channels.size(); ++c) {
    const ByteForest::Channel& channel = forest_.channels[c];
    const double value = rows.feature(channel.feature)[row];
    const bool is_level = channel.is_category() || std::isnan(value);
    ranks[c] = ByteForest::Signed(is_level ? 0 : rank_tables_[c].CountBelow(value));
    if (!is_level) continue;
    if (!std::exchange(has_levels, true)) std::fill_n(right_trees, steps, 0);
    const uint64_t* words = &right_trees_[run_of_level_[c][LevelOf(value)] * steps];
    for (size_t step = 0; step < steps; ++step) right_trees[step] |= words[step];
  }
  return has_levels;
}

void RowScorer::AddLeaves(const FeatureBlock& rows, size_t row, std::span<double> out) const {
  const size_t bands = band_starts_.size() - 1;
  thread_local std::vector<uint64_t> right_trees;
  thread_local std::vector<uint8_t> leaves;
  if (right_trees.size() <= steps_.size()) right_trees.resize(steps_.size() + 1);
  if (leaves.size() < bands * kBandTrees) leaves.resize(bands * kBandTrees);
  alignas(16) std::array<int8_t, kMaxChannels> ranks{};
  const bool has_levels = Encode(rows, row, ranks.data(), right_trees.data());

  const size_t tables = BlockCount(forest_.channels.size(), kTableChannels);
  const uint8_t* reached = leaves.data();
  const auto find_leaves = HWY_DYNAMIC_DISPATCH(FindLeaves);
  find_leaves(steps_, band_starts_, ranks.data(), tables, has_levels, right_trees.data(),
              leaves.data());
  for (size_t output = 0; output < out.size(); ++output) {
    double sum = out[output];
    for (size_t tree = output; tree < forest_.trees(); tree += out.size()) {
      sum += forest_.leaf_values[forest_.starts[tree].leaf + reached[tree]];
    }
    out[output] = sum;
  }
}

}  // namespace fitd
#endif
