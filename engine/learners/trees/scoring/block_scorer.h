#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/learners/trees/scoring/byte_forest.h"

namespace fitd {

// Scores a block of rows a tree at a time, with one row in each byte of the SIMD registers.
class BlockScorer {
 public:
  // A set of categories for byte shuffles: category v is bit v / 16 % 8 of byte v % 16 + v / 128 *
  // 16.
  struct alignas(16) CategoryTable : std::array<uint8_t, 32> {};

  // `forest` must outlive the scorer.
  explicit BlockScorer(const ByteForest& forest);

  // Adds the leaves that the rows reach to their outputs, which lie row after row.
  void AddLeaves(const FeatureBlock& rows, std::span<double> out) const;

 private:
  void Encode(const FeatureBlock& rows, uint8_t* codes) const;

  const ByteForest& forest_;
  std::vector<CategoryTable> category_tables_;
};

}  // namespace fitd
