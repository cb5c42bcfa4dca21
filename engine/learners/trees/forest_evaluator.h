#pragma once

#include <optional>
#include <span>

#include "engine/learners/trees/block_scorer.h"
#include "engine/learners/trees/forest.h"
#include "engine/learners/trees/row_scorer.h"
#include "engine/learners/trees/tree_walker.h"

namespace fitd {

// A forest laid out for prediction. Any number of threads may share it.
class ForestEvaluator {
 public:
  explicit ForestEvaluator(Forest forest);
  ForestEvaluator(const ForestEvaluator&) = delete;
  ForestEvaluator& operator=(const ForestEvaluator&) = delete;

  const Forest& forest() const { return forest_; }

  // Writes forest().outputs() sums for each row, row after row. Leaves are always added in tree
  // order, so a row gets the same doubles alone or in any block. Allocates only when a thread meets
  // a forest that needs more scratch space than any before it.
  void Evaluate(const FeatureBlock& rows, std::span<double> out) const;

 private:
  Forest forest_;
  std::optional<ByteForest> bytes_;
  std::optional<BlockScorer> block_scorer_;
  // One of these two scores the rows that are not scored as a block.
  std::optional<RowScorer> row_scorer_;
  std::optional<TreeWalker> walker_;
};

}  // namespace fitd
