#include "engine/learners/trees/scoring/row_scorer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "engine/base/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/learners/trees/scoring/row_scorer.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kBandTrees = RowScorer::kBandTrees;

// One output's sum over the trees. Their order is fixed, so each addition waits for the one before.
class LeafSum {
 public:
  LeafSum(const ByteForest& forest, const uint8_t* leaves, size_t output, double base)
      : starts_(forest.starts.data()),
        values_(forest.leaf_values.data()),
        leaves_(leaves),
        outputs_(forest.outputs),
        tree_(output),
        sum_(base) {}

  // Returns whether there was a tree left before `end`.
  HWY_INLINE bool AddOne(size_t end) {
    if (tree_ >= end) return false;
    sum_ += values_[starts_[tree_].leaf + leaves_[tree_]];
    tree_ += outputs_;
    return true;
  }

  HWY_INLINE double Finish(size_t trees) {
    while (AddOne(trees)) continue;
    return sum_;
  }

 private:
  const ByteForest::TreeStart* starts_;
  const double* values_;
  const uint8_t* leaves_;
  size_t outputs_;
  size_t tree_;
  double sum_;
};

// Writes the leaf that the row reaches in each tree of the band that starts with `first_tree`.
// `ranks` are `tables` runs of 16, and `right_trees` has a word for each step and one to spare.
// Where the number of tables is a constant, they stay in registers. The leaves of earlier bands
// are added to `sum` between the steps, where its waits cost nothing.
template <bool kHasCategories, typename Count>
HWY_INLINE void ReplayBand(std::span<const RowScorer::BandStep> steps, size_t first_tree,
                           const int8_t* HWY_RESTRICT ranks, Count tables,
                           const uint64_t* right_trees, uint8_t* leaves, LeafSum& sum) {
  leaves += first_tree;
#if HWY_TARGET == HWY_SCALAR
  static_cast<void>(tables);
  static_cast<void>(sum);
  std::fill_n(leaves, kBandTrees, 0);
  for (size_t i = 0; i < steps.size(); ++i) {
    for (size_t t = 0; t < kBandTrees; ++t) {
      const bool right = (ranks[steps[i].channel[t] + 128] > steps[i].rank[t]) |
                         (kHasCategories && (right_trees[i] >> t & 1));
      if (right & (leaves[t] == static_cast<uint8_t>(steps[i].leaf[t]))) leaves[t] = i + 1;
    }
  }
#else
  const hn::CappedTag<int8_t, kBandTrees> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  using Leaves = hn::Vec<decltype(du)>;
  const auto advance = [&](size_t i, size_t lane, Leaves at, Leaves new_leaf) HWY_ATTR {
    const RowScorer::BandStep& step = steps[i];
    const auto channel = hn::Load(d, &step.channel[lane]);
    const auto entry = hn::And(channel, hn::Set(d, 15));
    auto rank = hn::TableLookupBytes(hn::LoadDup128(d, ranks), entry);
    for (size_t start = 16; start < 16 * tables; start += 16) {
      const auto found = hn::TableLookupBytes(hn::LoadDup128(d, ranks + start), entry);
      rank =
          hn::IfThenElse(hn::Gt(channel, hn::Set(d, ByteForest::Signed(start - 1))), found, rank);
    }
    auto right = hn::Gt(rank, hn::Load(d, &step.rank[lane]));
    if constexpr (kHasCategories) {
      const auto* bits = reinterpret_cast<const uint8_t*>(right_trees + i);
      right = hn::Or(right, hn::LoadMaskBits(d, bits + lane / 8));
    }
    const auto is_here = hn::Eq(at, hn::BitCast(du, hn::Load(d, &step.leaf[lane])));
    const auto moves = hn::And(is_here, hn::RebindMask(du, right));
    // Without mask registers a blend costs more than this: a new leaf has the highest number yet.
    return HWY_TARGET <= HWY_AVX3 ? hn::IfThenElse(moves, new_leaf, at)
                                  : hn::Max(at, hn::IfThenElseZero(moves, new_leaf));
  };
  // Two vectors at a time, since each step of one waits for its last.
  const size_t lanes = hn::Lanes(d);
  const bool has_two = lanes < kBandTrees;
  for (size_t lane = 0; lane < kBandTrees; lane += 2 * lanes) {
    Leaves low = hn::Zero(du);
    Leaves high = low;
    Leaves new_leaf = low;
    for (size_t i = 0; i < steps.size(); ++i) {
      new_leaf = hn::Add(new_leaf, hn::Set(du, 1));
      low = advance(i, lane, low, new_leaf);
      if (has_two) high = advance(i, lane + lanes, high, new_leaf);
      sum.AddOne(first_tree);
      sum.AddOne(first_tree);
    }
    hn::StoreU(low, du, leaves + lane);
    if (has_two) hn::StoreU(high, du, leaves + lane + lanes);
  }
#endif
}

template <bool kHasCategories>
void Replay(const ByteForest& forest, std::span<const RowScorer::BandStep> steps,
            std::span<const size_t> starts, const int8_t* ranks, const uint64_t* right_trees,
            uint8_t* leaves, std::span<double> out) {
  const size_t tables = BlockCount(forest.channels.size(), RowScorer::kTableChannels);
  LeafSum first(forest, leaves, 0, out[0]);
  for (size_t band = 0; band + 1 < starts.size(); ++band) {
    const auto replay = [&](auto count) HWY_ATTR {
      ReplayBand<kHasCategories>(steps.subspan(starts[band], starts[band + 1] - starts[band]),
                                 band * kBandTrees, ranks, count, right_trees + starts[band],
                                 leaves, first);
    };
    if (tables == 1) {
      replay(std::integral_constant<size_t, 1>());
    } else if (tables == 2) {
      replay(std::integral_constant<size_t, 2>());
    } else {
      replay(tables);
    }
  }
  out[0] = first.Finish(forest.trees());
  for (size_t output = 1; output < out.size(); ++output)
    out[output] = LeafSum(forest, leaves, output, out[output]).Finish(forest.trees());
}

HWY_FLATTEN void AddReachedLeaves(const ByteForest& forest,
                                  std::span<const RowScorer::BandStep> steps,
                                  std::span<const size_t> starts, const int8_t* ranks,
                                  bool has_categories, const uint64_t* right_trees, uint8_t* leaves,
                                  std::span<double> out) {
  has_categories ? Replay<true>(forest, steps, starts, ranks, right_trees, leaves, out)
                 : Replay<false>(forest, steps, starts, ranks, right_trees, leaves, out);
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {
namespace {

HWY_EXPORT(AddReachedLeaves);

constexpr size_t kBandTrees = RowScorer::kBandTrees;
constexpr size_t kMaxChannels = 256;

std::vector<size_t> BandStarts(const ByteForest& forest) {
  std::vector<size_t> starts(1);
  for (size_t tree = 0; tree < forest.trees(); ++tree) {
    if (tree % kBandTrees == 0) starts.push_back(starts.back());
    starts.back() =
        std::max(starts.back(), starts[tree / kBandTrees] + forest.StepsOf(tree).size());
  }
  return starts;
}

// Calls visit(tree, index of the step in it, channel, categories) for each step that sends
// categories right. A missing number counts as a category.
template <typename Visit>
void ForEachCategorySet(const ByteForest& forest, Visit visit) {
  CategorySet missing_value;
  missing_value.Add(CategoryOf(NAN));
  auto set = forest.category_sets.begin();
  for (size_t tree = 0; tree < forest.trees(); ++tree) {
    const std::span<const ByteForest::Step> steps = forest.StepsOf(tree);
    for (size_t i = 0; i < steps.size(); ++i) {
      using enum ByteForest::Test;
      if (steps[i].test != kHigherRank)
        visit(tree, i, steps[i].channel, steps[i].test == kCategorySet ? *set++ : missing_value);
    }
  }
}

// For each channel, the categories that go right somewhere.
std::vector<CategorySet> TestedCategories(const ByteForest& forest) {
  std::vector<CategorySet> tested(forest.channels.size());
  ForEachCategorySet(forest, [&](size_t, size_t, size_t channel, const CategorySet& set) {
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
  size_t categories = 0;
  for (const CategorySet& set : TestedCategories(forest))
    set.ForEach([&](uint8_t) { ++categories; });
  const size_t steps = BandStarts(forest).back();
  const size_t bytes = steps * (sizeof(BandStep) + categories * sizeof(uint64_t));
  // On AVX2, a walk through one tree takes about as long as 16 passes over a band's step.
  const size_t passes = steps * (BlockCount(forest.channels.size(), kTableChannels) + 2);
  return passes <= 16 * forest.trees() && bytes <= 128 * forest.leaf_values.size();
}

RowScorer::RowScorer(const ByteForest& forest) : forest_(forest), band_starts_(BandStarts(forest)) {
  BandStep idle{};
  idle.channel.fill(ByteForest::Signed(0));
  idle.rank.fill(std::numeric_limits<int8_t>::max());
  steps_.assign(band_starts_.back(), idle);
  for (size_t tree = 0; tree < forest.trees(); ++tree) {
    size_t next = band_starts_[tree / kBandTrees];
    const size_t lane = tree % kBandTrees;
    for (const ByteForest::Step& step : forest.StepsOf(tree)) {
      BandStep& band_step = steps_[next++];
      band_step.leaf[lane] = step.leaf;
      if (step.test == ByteForest::Test::kCategorySet) continue;
      band_step.channel[lane] = ByteForest::Signed(step.channel);
      band_step.rank[lane] = step.rank;
    }
  }
  for (const ByteForest::Channel& channel : forest.channels) {
    rank_tables_.emplace_back(channel.thresholds);
  }
  LayOutCategories();
}

void RowScorer::LayOutCategories() {
  const std::vector<CategorySet> tested = TestedCategories(forest_);
  run_of_category_.resize(tested.size());
  size_t runs = 1;
  for (size_t channel = 0; channel < tested.size(); ++channel) {
    tested[channel].ForEach(
        [&](uint8_t category) { run_of_category_[channel][category] = runs++; });
  }
  right_trees_.resize(runs * steps_.size());
  ForEachCategorySet(forest_, [&](size_t tree, size_t i, size_t channel, const CategorySet& set) {
    const size_t step = band_starts_[tree / kBandTrees] + i;
    const uint64_t bit = uint64_t{1} << (tree % kBandTrees);
    set.ForEach([&](uint8_t category) {
      right_trees_[run_of_category_[channel][category] * steps_.size() + step] |= bit;
    });
  });
}

bool RowScorer::Encode(const FeatureBlock& rows, size_t row, int8_t* ranks,
                       uint64_t* right_trees) const {
  const size_t steps = steps_.size();
  bool has_categories = false;
  for (size_t c = 0; c < forest_.channels.size(); ++c) {
    const ByteForest::Channel& channel = forest_.channels[c];
    const double value = rows.feature(channel.feature)[row];
    const bool tests_category = channel.is_category() || std::isnan(value);
    ranks[c] = ByteForest::Signed(tests_category ? 0 : rank_tables_[c].CountBelow(value));
    if (!tests_category) continue;
    if (!std::exchange(has_categories, true)) std::fill_n(right_trees, steps, 0);
    const uint64_t* words = &right_trees_[run_of_category_[c][CategoryOf(value)] * steps];
    for (size_t step = 0; step < steps; ++step) right_trees[step] |= words[step];
  }
  return has_categories;
}

void RowScorer::AddLeaves(const FeatureBlock& rows, size_t row, std::span<double> out,
                          std::span<uint32_t> reached) const {
  const size_t bands = band_starts_.size() - 1;
  thread_local std::vector<uint64_t> right_trees;
  thread_local std::vector<uint8_t> leaves;
  if (right_trees.size() <= steps_.size()) right_trees.resize(steps_.size() + 1);
  if (leaves.size() < bands * kBandTrees) leaves.resize(bands * kBandTrees);
  alignas(16) std::array<int8_t, kMaxChannels> ranks{};
  const bool has_categories = Encode(rows, row, ranks.data(), right_trees.data());
  const auto add_leaves = HWY_DYNAMIC_DISPATCH(AddReachedLeaves);
  add_leaves(forest_, steps_, band_starts_, ranks.data(), has_categories, right_trees.data(),
             leaves.data(), out);
  std::copy_n(leaves.begin(), reached.size(), reached.begin());
}

}  // namespace fitd
#endif
