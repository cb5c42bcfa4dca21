#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/learners/trees/forest.h"

namespace fitd {

// Scores a block of rows on small trees, with a byte for each row in SIMD registers.
//
// Values become their ranks among the forest's own thresholds, which loses nothing. Each row starts
// in leaf 0, and a tree's splits are replayed in order on all rows at once: those that are in the
// split's leaf and pass its test move to the new leaf. The cost follows the number of splits.
class BlockScorer {
 public:
  // Whether each leaf holds one value, and a byte can number the leaves of each tree.
  static bool Suits(const Forest& forest);

  // `forest` must outlive the scorer.
  explicit BlockScorer(const Forest& forest);

  // Adds the leaves that the rows reach to their outputs, which lie row after row.
  void AddLeaves(const FeatureBlock& rows, std::span<double> out) const;

  // A split, as the SIMD loop reads it.
  struct Step {
    uint32_t channel;
    int8_t rank;  // A higher one goes right.
    int8_t leaf;
    int8_t new_leaf;
    bool is_category;  // If so, it takes the next of the level tables in place of `rank`.
  };
  // A set of levels for byte shuffles: level v is bit v / 16 % 8 of byte v % 16 + v / 128 * 16.
  struct alignas(16) LevelTable : std::array<uint8_t, 32> {};

 private:
  // A byte for each row: a category's level, or a number's rank among up to 255 thresholds. A
  // feature has a channel for each way that gaps go, and more if it has more thresholds.
  struct Channel {
    uint32_t feature;
    bool gaps_right;
    std::vector<double> thresholds;  // Ascending; none for a category.
  };

  void Encode(const FeatureBlock& rows, uint8_t* codes) const;

  const Forest& forest_;
  std::vector<Channel> channels_;
  std::vector<Step> steps_;
  std::vector<LevelTable> level_tables_;
  std::vector<std::pair<size_t, size_t>> first_steps_;  // Each tree's first step and level table.
};

}  // namespace fitd
