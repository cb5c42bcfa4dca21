#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/learners/trees/forest.h"

namespace fitd {

// Scores trees of any size. The cost follows the lengths of the rows' paths.
//
// Many paths advance a level at a time, and those that have reached a leaf drop out. No step
// branches on the data or waits for the one before it, so their cache misses overlap.
class TreeWalker {
 public:
  explicit TreeWalker(const Forest& forest);

  size_t bytes() const { return BytesOf(sparse_positions_, nodes_, category_sets_, leaf_values_); }

  // Whether some split tests a sparse feature.
  bool reads_sparse() const { return !sparse_positions_.empty(); }

  // Adds the leaves that `row` reaches to its outputs. Its paths through many trees go together.
  // `reached`, unless it is empty, gets each tree's leaf.
  void AddLeaves(const FeatureBlock& rows, size_t row, std::span<double> out,
                 std::span<uint32_t> reached = {}) const;

  // The same for all rows, unless reads_sparse(). Their paths through one tree go together, which
  // reads its upper levels from memory only once.
  void AddLeaves(const FeatureBlock& rows, std::span<double> out) const;

 private:
  struct Node {
    double threshold;  // Infinite for a categorical split.
    // Twice the feature's position, plus 1 if missing values go right. A dense feature's position
    // is its number, and the sparse ones that are tested follow.
    uint32_t input;
    uint32_t category_set;         // For a number 0, which is empty.
    std::array<int32_t, 2> child;  // A node, or ~leaf.
  };

  uint32_t PlaceFeature(uint32_t feature, size_t first_sparse);
  void SkipZeroRuns();

  // Moves each of `positions` from a root to a leaf. goes_right(path, node) is 0 or 1.
  template <typename GoesRight>
  void Descend(std::span<int32_t> positions, GoesRight goes_right) const;
  void AddValues(std::span<const int32_t> positions, size_t first_tree,
                 std::span<double> out) const;

  std::vector<uint32_t> dense_features_;  // Those that some split tests.
  // By a sparse entry's index. Features that no split tests share a spare position.
  std::vector<uint32_t> sparse_positions_;
  uint32_t spare_position_ = 0;
  size_t positions_ = 0;
  std::vector<Node> nodes_;
  // Where each tree's paths start. A tree on text opens with a long run of splits that a row passes
  // only by lacking their words, so a path starts past that run, or at its first word in the row.
  std::vector<int32_t> roots_;
  std::vector<int32_t> first_leaves_;  // Of each tree.
  struct RunNode {
    uint32_t tree;
    uint32_t node;
  };
  std::vector<std::vector<RunNode>> run_nodes_;  // By position.
  std::vector<CategorySet> category_sets_;
  std::vector<double> leaf_values_;
  size_t leaf_width_;
};

}  // namespace fitd
