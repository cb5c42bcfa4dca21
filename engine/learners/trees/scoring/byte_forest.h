#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/learners/trees/forest.h"

namespace fitd {

// A forest of small trees restated so that every test compares two bytes, for the SIMD scorers.
//
// A value becomes its rank among the forest's own thresholds, which loses nothing. A row starts in
// leaf 0, and a tree's splits are replayed in order: if the row is in the split's leaf and passes
// its test, it moves to the new leaf. That takes no branch and follows no pointer.
struct ByteForest {
  static constexpr size_t kChannelThresholds = 255;

  // One byte of a row: a category's code, or a number's rank among some thresholds. A feature has
  // several only if a byte cannot rank all its thresholds.
  struct Channel {
    uint32_t feature;
    std::vector<double> thresholds;  // Ascending; none for a categorical feature.

    bool is_category() const { return thresholds.empty(); }
  };

  // What goes right.
  enum class Test : uint8_t {
    kHigherRank,
    kHigherRankOrMissing,
    kCategorySet,  // The next of its tree's.
  };

  struct Step {
    uint32_t channel;
    int8_t rank;
    int8_t leaf;
    int8_t new_leaf;
    Test test;
  };

  struct TreeStart {
    uint32_t step;
    uint32_t category_set;
    uint32_t leaf;
  };

  // Whether each leaf holds one value, a byte can number the leaves of each tree, and no split
  // tests a sparse feature.
  static bool Suits(const Forest& forest);

  // AVX2 compares only signed bytes, so ranks are stored less 128.
  static int8_t Signed(uint8_t rank) { return static_cast<int8_t>(rank - 128); }

  explicit ByteForest(const Forest& forest);

  size_t bytes() const { return BytesOf(steps, category_sets, leaf_values, starts); }
  size_t trees() const { return starts.size() - 1; }
  std::span<const Step> StepsOf(size_t tree) const {
    return {steps.data() + starts[tree].step, steps.data() + starts[tree + 1].step};
  }

  size_t outputs;
  std::vector<Channel> channels;
  std::vector<Step> steps;
  std::vector<CategorySet> category_sets;  // What goes right, missing values included.
  std::vector<double> leaf_values;
  std::vector<TreeStart> starts;  // Of each tree, and then the end.
};

}  // namespace fitd
