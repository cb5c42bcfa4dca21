#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "engine/learners/trees/binning/bins.h"
#include "engine/learners/trees/forest.h"
#include "engine/learners/trees/growing/histogram.h"
#include "engine/learners/trees/growing/row_partition.h"
#include "engine/learners/trees/growing/sparse_search.h"
#include "engine/learners/trees/growing/split_finder.h"

namespace fitd {

struct GrowthRules {
  size_t max_leaves = 2;
  size_t max_depth = std::numeric_limits<size_t>::max();
  SplitRules split;
  // Leaves keep their histograms up to this total. Past it, their children cost twice as much.
  size_t histogram_bytes = size_t{256} << 20;
  // The FeatureInfo::monotonic of the features, as far as any has one. A split by such a feature
  // keeps its two children in that order; MakeMonotonic() sees to their descendants.
  std::vector<int8_t> directions;

  int DirectionOf(size_t feature) const {
    return feature < directions.size() ? directions[feature] : 0;
  }
};

// What one tree is fitted to.
struct GrowthTask {
  std::span<const GradientSum> gradients;  // Of every row, unless the scale is narrow.
  GradientScale scale;
  std::span<const uint8_t> in_sample;      // As for RowPartition::Reset(); at least one row.
  std::span<const uint32_t> features;      // The dense ones to try, ascending.
  std::span<const double> weights;         // For the leaves' fractions. Empty if all are 1.
  std::span<const uint8_t> tries_sparse;   // For each of SparseBins' features. Empty if all are 1.
  std::optional<uint64_t> threshold_seed;  // If a leaf tries one random split by a dense feature.
  double total_weight = 0;                 // With `weights`: of the rows of all ranks.
  // For a narrow scale, which needs every dense feature to be tried, and no sparse one.
  std::span<const NarrowSum> narrow_gradients;
};

// Grows trees best first: the next split is always the one that gains most, in whichever leaf.
class TreeGrower {
 public:
  TreeGrower(const BinnedFeatures& data, const GrowthRules& rules);

  // Each leaf's value is its Newton step. Appends each split's gain to `gains`.
  Tree Grow(const GrowthTask& task, std::vector<double>& gains);

  // The leaf of every row in the last tree.
  const RowPartition& partition() const { return partition_; }

 private:
  struct Leaf {
    GradientSum total{};
    Candidate best;
    size_t depth = 0;
    Histogram histogram;  // Empty unless it is kept for the children's sake.
  };

  void Divide(size_t leaf, Tree& tree);
  Split DivideByDense(size_t leaf, const Candidate& best, Tree& tree);
  Split DivideBySparse(size_t leaf, const Candidate& best);
  void SearchRoot(const GrowthTask& task, const SplitFinder& finder);
  void Search(size_t leaf, Leaf* sibling, const GrowthTask& task, const SplitFinder& finder);
  void SearchChildren(size_t left, const GrowthTask& task, const SplitFinder& finder);
  void Offer(Leaf& leaf, const Candidate& candidate, const SplitFinder& finder) const;
  bool MaySplit(const Leaf& leaf, const SplitFinder& finder) const;
  void Release(Leaf& leaf);
  std::vector<float> LeafFractions(const GrowthTask& task) const;

  const BinnedFeatures& data_;
  GrowthRules rules_;
  RowPartition partition_;
  HistogramBuilder builder_;
  SparseSearch sparse_;
  std::vector<uint8_t> goes_right_;  // For each row, during a sparse split; else all 0.
  std::vector<Leaf> leaves_;
  std::vector<Histogram> spare_histograms_;
  size_t histograms_in_use_ = 0;
  std::vector<std::array<Candidate, 2>> candidates_;  // By feature, for a leaf and its sibling.
};

}  // namespace fitd
