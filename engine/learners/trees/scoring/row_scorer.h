#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/learners/trees/scoring/byte_forest.h"

namespace fitd {

// Scores one row with one tree in each byte of the SIMD registers. The row's channels are a table
// for byte shuffles, from which each tree picks the one that its next split tests.
class RowScorer {
 public:
  static constexpr size_t kBandTrees = 64;
  static constexpr size_t kTableChannels = 16;

  // The same step of each tree of a band. A categorical step, and one that a shorter tree does not
  // have, holds the highest rank, so that no number goes right.
  struct alignas(64) BandStep {
    std::array<int8_t, kBandTrees> channel;  // Less 128, like the ranks.
    std::array<int8_t, kBandTrees> rank;
    std::array<int8_t, kBandTrees> leaf;
  };

  // Whether the forest has few enough channels, categories and steps for this to beat a walk.
  static bool Suits(const ByteForest& forest);

  // `forest` must outlive the scorer.
  explicit RowScorer(const ByteForest& forest);

  size_t bytes() const { return BytesOf(steps_, rank_tables_, right_trees_, run_of_category_); }

  // Adds the leaves that `row` reaches to its outputs. `reached`, unless it is empty, gets each
  // tree's.
  void AddLeaves(const FeatureBlock& rows, size_t row, std::span<double> out,
                 std::span<uint32_t> reached = {}) const;

 private:
  // A channel's thresholds in 16 runs of 16, padded with infinity. Counting among the runs' last
  // ones and then within a run takes two waits for memory, where a binary search takes eight.
  struct alignas(64) RankTable {
    using Run = std::array<double, 16>;

    explicit RankTable(std::span<const double> thresholds);
    uint8_t CountBelow(double value) const;

    Run lasts;
    std::array<Run, 16> runs;
  };

  void LayOutCategories();
  // Returns whether it wrote `right_trees`, which a row of numbers without missing values does not
  // need.
  bool Encode(const FeatureBlock& rows, size_t row, int8_t* ranks, uint64_t* right_trees) const;

  const ByteForest& forest_;
  std::vector<size_t> band_starts_;  // Each band's first step, and then the end.
  std::vector<BandStep> steps_;
  std::vector<RankTable> rank_tables_;  // For each channel.
  // Runs of a word for each step: the trees in which one category of one feature, or a missing
  // value of one number, goes right there. The first run is all zeros, for the categories that
  // never do.
  std::vector<uint64_t> right_trees_;
  std::vector<std::array<uint32_t, 256>> run_of_category_;  // For each channel.
};

}  // namespace fitd
