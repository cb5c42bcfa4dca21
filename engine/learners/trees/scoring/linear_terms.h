#pragma once

#include <span>
#include <vector>

#include "engine/learners/trees/forest.h"

namespace fitd {

// The terms of a forest's linear leaves, laid out for prediction.
class LinearTerms {
 public:
  explicit LinearTerms(const Forest& forest);

  size_t bytes() const { return BytesOf(first_leaves_, starts_, terms_); }

  // Adds to the outputs of `row` the terms of the leaf that it reaches in each tree.
  void Add(const FeatureBlock& rows, size_t row, std::span<const uint32_t> leaves,
           std::span<double> out) const;

 private:
  std::vector<FeatureRange> ranges_;
  std::vector<uint32_t> used_features_;
  std::vector<uint32_t> first_leaves_;  // Of each tree, among all leaves.
  std::vector<uint32_t> starts_;        // Of each leaf's terms, and then the end.
  std::vector<LeafTerm> terms_;
};

}  // namespace fitd
