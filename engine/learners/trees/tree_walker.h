#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/learners/trees/forest.h"

namespace fitd {

// Scores one row at a time, on trees of any size. The cost follows the lengths of the row's paths.
//
// Hundreds of trees advance a level at a time, and those that have reached a leaf drop out. No
// step branches on the data or waits for the one before it, so their cache misses overlap.
class TreeWalker {
 public:
  explicit TreeWalker(const Forest& forest);

  // Adds the leaves that `row` reaches to its outputs.
  void AddLeaves(const FeatureBlock& rows, size_t row, std::span<double> out) const;

 private:
  struct Node {
    double threshold;  // Infinite for a category.
    // Twice the position in `features_`, plus 1 to read a gap as +infinity and not as -infinity.
    uint32_t input;
    uint32_t level_set;            // For a number 0, which is empty.
    std::array<int32_t, 2> child;  // A node, or ~leaf.
  };

  // Moves each of `positions` from a root to a leaf.
  template <bool kHasCategories>
  void Descend(const double* inputs, const uint8_t* levels, std::span<int32_t> positions) const;

  std::vector<uint32_t> features_;  // Those that some split tests.
  std::vector<Node> nodes_;
  std::vector<int32_t> roots_;
  std::vector<LevelSet> level_sets_;
  std::vector<double> leaf_values_;
  size_t leaf_width_;
};

}  // namespace fitd
