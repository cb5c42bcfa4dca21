#include "engine/learners/trees/growing/tree_grower.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

// Searching this many bins takes several times as long as handing them to another thread.
constexpr size_t kBinsPerTask = 2048;

}  // namespace

TreeGrower::TreeGrower(const BinnedFeatures& data, const GrowthRules& rules)
    : data_(data),
      rules_(rules),
      partition_(data.rows()),
      builder_(data),
      sparse_(data.sparse()),
      goes_right_(data.sparse().features() > 0 ? data.rows() : 0) {}

Tree TreeGrower::Grow(const GrowthTask& task, std::vector<double>& gains) {
  const SplitFinder finder(rules_.split, task.scale);
  partition_.Reset(task.in_sample);
  leaves_.clear();
  leaves_.emplace_back();
  SearchRoot(task, finder);

  Tree tree;
  while (leaves_.size() < rules_.max_leaves) {
    const auto next =
        std::ranges::max_element(leaves_, {}, [](const Leaf& leaf) { return leaf.best.gain; });
    if (next->best.gain == 0) break;
    gains.push_back(finder.Gain(next->best));
    const size_t leaf = next - leaves_.begin();
    Divide(leaf, tree);
    if (leaves_.size() < rules_.max_leaves) SearchChildren(leaf, task, finder);
  }
  for (Leaf& leaf : leaves_) {
    tree.leaf_values.push_back(finder.LeafValue(leaf.total));
    Release(leaf);
  }
  tree.leaf_fractions = LeafFractions(task);
  return tree;
}

// Makes the best split of `leaf`. The left child is left holding the parent's histogram.
void TreeGrower::Divide(size_t leaf, Tree& tree) {
  const Candidate best = std::exchange(leaves_[leaf].best, {});
  tree.splits.push_back(best.feature < data_.features() ? DivideByDense(leaf, best, tree)
                                                        : DivideBySparse(leaf, best));
  Leaf& left = leaves_[leaf];
  Leaf right{.total = left.total - best.left, .depth = ++left.depth};
  left.total = best.left;
  leaves_.push_back(std::move(right));
}

Split TreeGrower::DivideByDense(size_t leaf, const Candidate& best, Tree& tree) {
  const FeatureBins& bins = data_.bins(best.feature);
  Split split{.leaf = static_cast<uint32_t>(leaf),
              .feature = best.feature,
              .missing_right = best.missing_right};
  RowPartition::Sides sides{};
  if (bins.is_category) {
    split.category_set = static_cast<int32_t>(tree.category_sets.size());
    tree.category_sets.push_back(best.right_categories);
    for (uint8_t bin = 0; bin < bins.missing_bin; ++bin)
      sides[bin] = best.right_categories.Contains(bin);
  } else {
    // Past the last cut, the split separates all numbers from the missing values.
    split.threshold = best.last_left_bin < bins.cuts.size() ? bins.cuts[best.last_left_bin]
                                                            : std::numeric_limits<double>::max();
    std::fill(sides.begin() + best.last_left_bin + 1, sides.end(), 1);
  }
  sides[bins.missing_bin] = best.missing_right;
  partition_.Divide(leaf, data_.column(best.feature), sides);
  return split;
}

Split TreeGrower::DivideBySparse(size_t leaf, const Candidate& best) {
  const SparseBins& sparse = data_.sparse();
  sparse.MarkRowsFrom(best.sparse_bin, 1, goes_right_.data());
  partition_.Divide(leaf, goes_right_.data(), {0, 1});
  sparse.MarkRowsFrom(best.sparse_bin, 0, goes_right_.data());
  return {.leaf = static_cast<uint32_t>(leaf),
          .feature = best.feature,
          .threshold = sparse.CutBelow(best.sparse_bin)};
}

void TreeGrower::SearchRoot(const GrowthTask& task, const SplitFinder& finder) {
  Leaf& root = leaves_[0];
  if (task.features.empty()) {
    partition_.ForEachSampled(0, [&](size_t row) { root.total += task.gradients[row]; });
  } else {
    builder_.ChooseFeatures(task.features);
    candidates_.resize(task.features.size());
    Search(0, nullptr, task, finder);
  }
  const SparseSearch::Task sparse{partition_, task.gradients.data(), task.tries_sparse, finder};
  Offer(root, sparse_.SearchRoot(sparse, root.total), finder);
}

void TreeGrower::SearchChildren(size_t left, const GrowthTask& task, const SplitFinder& finder) {
  size_t smaller = left;
  size_t larger = leaves_.size() - 1;
  if (task.scale.Count(leaves_[smaller].total) > task.scale.Count(leaves_[larger].total)) {
    std::swap(smaller, larger);
  }
  if (!MaySplit(leaves_[smaller], finder) && !MaySplit(leaves_[larger], finder)) {
    return Release(leaves_[left]);
  }
  if (leaves_[left].histogram.size() == 0) {
    Search(smaller, nullptr, task, finder);
    Search(larger, nullptr, task, finder);
  } else {
    if (larger != left) std::swap(leaves_[left].histogram, leaves_[larger].histogram);
    Search(smaller, &leaves_[larger], task, finder);
  }
  const std::array<Candidate, 2> sparse =
      sparse_.SearchChildren({partition_, task.gradients.data(), task.tries_sparse, finder},
                             {smaller, leaves_[smaller].total}, {larger, leaves_[larger].total});
  Offer(leaves_[smaller], sparse[0], finder);
  Offer(leaves_[larger], sparse[1], finder);
}

void TreeGrower::Offer(Leaf& leaf, const Candidate& candidate, const SplitFinder& finder) const {
  if (candidate.gain > leaf.best.gain && MaySplit(leaf, finder)) leaf.best = candidate;
}

// Builds the histogram of `leaf` and finds its best dense split. A `sibling` holds their parent's
// histogram, which becomes its own by subtraction, and is searched too.
void TreeGrower::Search(size_t leaf, Leaf* sibling, const GrowthTask& task,
                        const SplitFinder& finder) {
  if (task.features.empty()) return;
  Leaf& built = leaves_[leaf];
  if (spare_histograms_.empty()) spare_histograms_.push_back(builder_.Allocate());
  built.histogram = std::move(spare_histograms_.back());
  spare_histograms_.pop_back();
  ++histograms_in_use_;
  task.scale.is_narrow()
      ? builder_.Build(partition_, leaf, task.narrow_gradients.data(), task.scale, built.histogram)
      : builder_.Build(partition_, leaf, task.gradients.data(), built.histogram);

  // Any feature's bins add up to the leaf's total, which is how the root learns its own.
  builder_.Complete(0, built.histogram);
  const std::span<const GradientSum> first = builder_.BinsOf(0, built.histogram);
  built.total = std::accumulate(first.begin(), first.end(), GradientSum{});

  const auto best_split = [&](Leaf& searched, size_t position) {
    if (!MaySplit(searched, finder)) return Candidate{};
    const std::span<const GradientSum> bins = builder_.BinsOf(position, searched.histogram);
    // A stream for each search, so that no draw depends on the order of the threads.
    const uint64_t search = leaves_.size() << 32 | static_cast<size_t>(&searched - leaves_.data());
    Random stream(task.threshold_seed.value_or(0) + position, search);
    Random* random = task.threshold_seed ? &stream : nullptr;
    Candidate best =
        data_.bins(task.features[position]).is_category
            ? finder.BestCategories(bins, searched.total, random)
            : finder.BestThreshold(bins, searched.total,
                                   rules_.DirectionOf(task.features[position]), random);
    best.feature = task.features[position];
    return best;
  };
  const size_t features = task.features.size();
  const size_t work = builder_.chosen_bins() * (1 + builder_.partials_to_merge() / 2);
  const size_t tasks = 1 + work / kBinsPerTask;
  ParallelBlocks(features, BlockCount(features, tasks), [&](size_t begin, size_t end) {
    for (size_t position = begin; position < end; ++position) {
      if (position > 0) builder_.Complete(position, built.histogram);
      candidates_[position][0] = best_split(built, position);
      if (sibling == nullptr) continue;
      const std::span<const GradientSum> own = builder_.BinsOf(position, built.histogram);
      const std::span<GradientSum> rest = builder_.BinsOf(position, sibling->histogram);
      for (size_t bin = 0; bin < own.size(); ++bin) rest[bin] -= own[bin];
      candidates_[position][1] = best_split(*sibling, position);
    }
  });

  const auto choose = [&](Leaf& searched, size_t side) {
    searched.best = (*std::ranges::max_element(
        candidates_, {}, [&](const auto& pair) { return pair[side].gain; }))[side];
    const bool over_budget =
        histograms_in_use_ * builder_.histogram_bytes() > rules_.histogram_bytes;
    if (searched.best.gain == 0 || over_budget) Release(searched);
  };
  choose(built, 0);
  if (sibling != nullptr) choose(*sibling, 1);
}

bool TreeGrower::MaySplit(const Leaf& leaf, const SplitFinder& finder) const {
  return leaf.depth < rules_.max_depth && finder.MaySplit(leaf.total);
}

void TreeGrower::Release(Leaf& leaf) {
  if (leaf.histogram.size() == 0) return;
  spare_histograms_.push_back(std::move(leaf.histogram));
  --histograms_in_use_;
}

std::vector<float> TreeGrower::LeafFractions(const GrowthTask& task) const {
  std::vector<uint64_t> sums(leaves_.size());
  if (task.weights.empty()) {
    for (size_t leaf = 0; leaf < sums.size(); ++leaf)
      sums[leaf] = task.scale.Count(leaves_[leaf].total);
  } else {
    // In fixed point, as the gradients are, and at least one step for a row.
    const auto add_leaves = [&](size_t begin, size_t end) {
      for (size_t leaf = begin; leaf < end; ++leaf) {
        int64_t sum = 0;
        partition_.ForEachSampled(leaf, [&](size_t row) {
          sum += static_cast<int64_t>(task.weights[row] / task.total_weight * 0x1p61) + 1;
        });
        sums[leaf] = sum;
      }
    };
    ParallelBlocks(sums.size(), BlockCount(sums.size(), partition_.shards()), add_leaves);
    data_.ranks().AddUp(sums);
  }
  const auto total = static_cast<double>(std::reduce(sums.begin(), sums.end()));
  std::vector<float> fractions;
  for (const uint64_t sum : sums)
    fractions.push_back(static_cast<float>(static_cast<double>(sum) / total));
  return fractions;
}

}  // namespace fitd
