// Decision trees as every tree learner grows, stores and explains them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "engine/base/archive.h"
#include "engine/base/buffer.h"
#include "engine/features/feature_source.h"
#include "engine/learners/model.h"

namespace fitd {

// A category's value as a byte. A missing value or an unseen category takes the one code that no
// category has.
inline constexpr uint8_t kMissingCategoryCode = kMaxCategories;
inline uint8_t CategoryOf(double value) {
  return value >= 0 && value < kMaxCategories ? static_cast<uint8_t>(value) : kMissingCategoryCode;
}

struct CategorySet {
  std::array<uint8_t, 32> bits{};

  bool Contains(uint8_t category) const {
    return ((bits[category / 8] >> (category % 8)) & 1) != 0;
  }
  void Add(uint8_t category) { bits[category / 8] |= 1 << (category % 8); }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (size_t i = 0; i < bits.size(); ++i) {
      for (unsigned rest = bits[i]; rest != 0; rest &= rest - 1) {
        visit(static_cast<uint8_t>(8 * i + std::countr_zero(rest)));
      }
    }
  }
};

struct Split {
  static constexpr int32_t kNumeric = -1;

  uint32_t leaf = 0;  // The leaf that it divides.
  uint32_t feature = 0;
  double threshold = 0;             // A number above it goes right. Finite.
  int32_t category_set = kNumeric;  // For a categorical split: which of the tree's sets goes right.
  bool missing_right = false;
};

// Maps a number to the interval from 0 to 1, and holds it at the ends. So no linear leaf
// extrapolates past the bulk of the training rows.
struct FeatureRange {
  double low = 0;
  double width = 1;

  double PositionOf(double value) const { return std::clamp((value - low) / width, 0.0, 1.0); }
};

// A linear leaf adds `slope` times the position of a number in its FeatureRange.
struct LeafTerm {
  uint32_t feature = 0;
  float fill = 0;  // The position of a missing value.
  double slope = 0;
};

// A tree is the list of its splits. It starts as leaf 0; split i divides one of the leaves 0 to i,
// which keeps the rows that go left, and the rows that go right become leaf i + 1. Any tree can be
// written so, and no such list can hold a cycle or an unreachable node.
struct Tree {
  std::vector<Split> splits;
  std::vector<CategorySet> category_sets;
  std::vector<double> leaf_values;  // Forest::leaf_width for each leaf.
  // Each leaf's fraction of the training weight. That of an inner node is the sum over its leaves.
  std::vector<float> leaf_fractions;
  // Empty unless the leaves are linear: where each one's terms start, and then their number.
  std::vector<uint32_t> term_starts;
  std::vector<LeafTerm> terms;

  size_t leaves() const { return splits.size() + 1; }
  std::span<const LeafTerm> TermsOf(size_t leaf) const {
    if (term_starts.empty()) return {};
    return std::span(terms).subspan(term_starts[leaf], term_starts[leaf + 1] - term_starts[leaf]);
  }
  void ScaleLeaves(double factor);

  // The most splits on the way to a leaf.
  size_t Depth() const;

  // The categories that a categorical split sends right, with kMissingCategoryCode if missing
  // values go there.
  CategorySet RightCategories(const Split& split) const;

  // The left and right child of each split: a later split's index, or ~leaf (which is negative).
  std::vector<std::array<int32_t, 2>> Children() const;
};

// A row's outputs are `base` plus the values of the leaves that it reaches, added in tree order.
struct Forest {
  std::vector<double> base;
  // The number of outputs; or 1, and then the trees take the outputs in turn.
  size_t leaf_width = 1;
  std::vector<Tree> trees;
  // The features from this number on are sparse.
  size_t first_sparse = std::numeric_limits<size_t>::max();
  // Empty unless the leaves are linear, and then of width 1: one for each dense feature.
  std::vector<FeatureRange> ranges;

  bool has_linear_leaves() const { return !ranges.empty(); }
  // The same forest, with other trees.
  Forest With(std::vector<Tree> others) const {
    return {base, leaf_width, std::move(others), first_sparse, ranges};
  }
  size_t outputs() const { return base.size(); }
  // How many trees in a row add to every output once.
  size_t trees_per_round() const { return outputs() / leaf_width; }
  size_t FirstOutputOf(size_t tree) const { return tree * leaf_width % outputs(); }

  // Whether every output is finite, whatever the row.
  bool IsBounded() const;
};

// Refuses a newly grown forest that is not bounded.
absl::Status CheckBounded(const Forest& forest);

void SaveForest(const Forest& forest, ArchiveWriter out);

// Checks every size, index and value. Memory stays in proportion to the size of the archive.
absl::StatusOr<Forest> LoadForest(const ArchiveReader& in, std::span<const FeatureInfo> features,
                                  size_t outputs);

}  // namespace fitd
