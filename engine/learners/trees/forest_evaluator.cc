#include "engine/learners/trees/forest_evaluator.h"

#include <algorithm>

namespace fitd {
namespace {

// The block scorer pays for whole vectors however few rows fill them: about as much as this many
// walks through trees of 31 leaves.
constexpr size_t kFewestBlockRows = 12;

}  // namespace

ForestEvaluator::ForestEvaluator(Forest forest) : forest_(std::move(forest)), walker_(forest_) {
  if (BlockScorer::Suits(forest_)) block_scorer_.emplace(forest_);
}

void ForestEvaluator::Evaluate(const FeatureBlock& rows, std::span<double> out) const {
  const size_t outputs = forest_.outputs();
  for (size_t row = 0; row < rows.rows; ++row) std::ranges::copy(forest_.base, &out[row * outputs]);
  if (block_scorer_ && rows.rows >= kFewestBlockRows) return block_scorer_->AddLeaves(rows, out);
  for (size_t row = 0; row < rows.rows; ++row) {
    walker_.AddLeaves(rows, row, out.subspan(row * outputs, outputs));
  }
}

}  // namespace fitd
