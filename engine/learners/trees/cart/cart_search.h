// The search for the best split of one node of a CART tree.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "engine/learners/trees/binning/ranked_features.h"
#include "engine/learners/trees/forest.h"

namespace fitd {

struct CartSplit {
  enum class Kind : uint8_t { kBins, kRows, kCategories };
  static constexpr uint32_t kOnlyMissing = RankedFeatures::kMissingRank;

  double gain = -1;  // Below 0 if there is no split.
  uint32_t feature = 0;
  Kind kind = Kind::kBins;
  bool has_missing = false;  // In this node.
  bool missing_right = false;
  // Of a number: the bins, or the rows, on either side of the threshold.
  uint32_t below = 0;
  uint32_t above = 0;                                       // kOnlyMissing if all numbers go left.
  double drawn = std::numeric_limits<double>::quiet_NaN();  // A random threshold.
  // For a categorical feature: those that the node has, kMissingCategoryCode included.
  CategorySet left_categories;
  CategorySet right_categories;
};

struct CartNode {
  const RankedFeatures& data;
  std::span<const RowIndex> rows;
  size_t min_child_rows;
  double min_child_weight;
  // Whether to try every threshold. If not, only those between bins are tried, until the node's
  // rows crowd into a few bins.
  bool exact;
  // If each feature gets one random split: at a uniform draw from its range in the node.
  std::optional<uint64_t> threshold_seed;
};

// One pass over a node's rows serves this many features, whose sums fit the first-level cache.
inline constexpr size_t kFeaturesPerSearch = 6;

// Replaces `best` by any split on `features` that gains more. `criterion`, from cart_criteria.h, is
// prepared for the node. Thread-safe.
template <typename Criterion>
void SearchSplits(const CartNode& node, const Criterion& criterion,
                  std::span<const uint32_t> features, CartSplit& best);

}  // namespace fitd
