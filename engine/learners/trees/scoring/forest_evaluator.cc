#include "engine/learners/trees/scoring/forest_evaluator.h"

#include <algorithm>

namespace fitd {
namespace {

// The block scorer pays for whole vectors however few rows fill them: about as much as this many
// single rows.
constexpr size_t kFewestBlockRows = 28;
// With fewer rows, too few paths through one tree could overlap their cache misses.
constexpr size_t kFewestRowsToWalkTogether = 32;

}  // namespace

ForestEvaluator::ForestEvaluator(Forest forest, Layout layout) : forest_(std::move(forest)) {
  if (layout == Layout::kNow) LayOutOnce();
}

void ForestEvaluator::LayOutOnce() const {
  std::call_once(laid_out_, [this] {
    if (ByteForest::Suits(forest_)) block_scorer_.emplace(bytes_.emplace(forest_));
    if (forest_.has_linear_leaves()) terms_.emplace(forest_);
    if (bytes_ && RowScorer::Suits(*bytes_)) {
      row_scorer_.emplace(*bytes_);
    } else {
      walker_.emplace(forest_);
    }
    size_t used = row_scorer_ ? row_scorer_->bytes() : walker_->bytes();
    if (bytes_) used += bytes_->bytes();
    if (terms_) used += 2 * terms_->bytes();  // The trees hold as much.
    for (const Tree& tree : forest_.trees)
      used += sizeof(tree) +
              BytesOf(tree.splits, tree.category_sets, tree.leaf_values, tree.leaf_fractions);
    bytes_used_ = used;
  });
}

void ForestEvaluator::Evaluate(const FeatureBlock& rows, std::span<double> out) const {
  LayOutOnce();
  const size_t outputs = forest_.outputs();
  for (size_t row = 0; row < rows.rows; ++row) std::ranges::copy(forest_.base, &out[row * outputs]);
  // Linear leaves need to know which leaves a row reaches, and only single rows tell.
  std::span<uint32_t> reached;
  if (terms_) {
    thread_local std::vector<uint32_t> storage;
    storage.resize(forest_.trees.size());
    reached = storage;
  } else if (block_scorer_ && rows.rows >= kFewestBlockRows) {
    return block_scorer_->AddLeaves(rows, out);
  } else if (walker_ && !walker_->reads_sparse() && rows.rows >= kFewestRowsToWalkTogether) {
    return walker_->AddLeaves(rows, out);
  }
  for (size_t row = 0; row < rows.rows; ++row) {
    const std::span<double> sums = out.subspan(row * outputs, outputs);
    if (row_scorer_) {
      row_scorer_->AddLeaves(rows, row, sums, reached);
    } else {
      walker_->AddLeaves(rows, row, sums, reached);
    }
    if (terms_) terms_->Add(rows, row, reached, sums);
  }
}

}  // namespace fitd
