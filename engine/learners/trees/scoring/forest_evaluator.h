#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <span>

#include "engine/learners/trees/forest.h"
#include "engine/learners/trees/scoring/block_scorer.h"
#include "engine/learners/trees/scoring/linear_terms.h"
#include "engine/learners/trees/scoring/row_scorer.h"
#include "engine/learners/trees/scoring/tree_walker.h"

namespace fitd {

// A forest laid out for prediction. Any number of threads may share it.
class ForestEvaluator {
 public:
  // The layout takes about as much memory as the forest, so one that may only be saved puts it off.
  enum class Layout : uint8_t { kNow, kOnFirstUse };

  explicit ForestEvaluator(Forest forest, Layout layout = Layout::kNow);
  ForestEvaluator(const ForestEvaluator&) = delete;
  ForestEvaluator& operator=(const ForestEvaluator&) = delete;

  const Forest& forest() const { return forest_; }
  // The memory of the forest and its layouts, once it is laid out.
  size_t bytes() const { return bytes_used_; }

  // Writes forest().outputs() sums for each row, row after row. Leaves are always added in tree
  // order, so a row gets the same doubles alone or in any block. Once laid out, it allocates only
  // when a thread meets a forest that needs more scratch space than any before it.
  void Evaluate(const FeatureBlock& rows, std::span<double> out) const;

 private:
  void LayOutOnce() const;

  Forest forest_;
  mutable std::once_flag laid_out_;
  mutable std::atomic<size_t> bytes_used_ = 0;
  mutable std::optional<ByteForest> bytes_;
  mutable std::optional<BlockScorer> block_scorer_;
  // One of these two scores the rows that are not scored as a block.
  mutable std::optional<RowScorer> row_scorer_;
  mutable std::optional<TreeWalker> walker_;
  mutable std::optional<LinearTerms> terms_;
};

}  // namespace fitd
