#include "engine/learners/trees/scoring/forest_prefixes.h"

#include "engine/learners/trees/scoring/forest_evaluator.h"

namespace fitd {

PathPredictor PredictAtPrefixes(Forest forest, std::vector<size_t> tree_counts, size_t outputs,
                                FinishSums finish) {
  std::vector<Tree> trees = std::move(forest.trees);
  std::vector<std::shared_ptr<const ForestEvaluator>> stretches;
  auto next = std::make_move_iterator(trees.begin());
  for (const size_t count : tree_counts) {
    const auto end = std::make_move_iterator(trees.begin() + static_cast<ptrdiff_t>(count));
    stretches.push_back(std::make_shared<ForestEvaluator>(forest.With({next, end})));
    std::ranges::fill(forest.base, 0);
    next = end;
  }
  return [=, scores = forest.outputs(), counts = std::move(tree_counts),
          finish = std::move(finish)](const FeatureBlock& rows, std::span<double> out) {
    std::vector<double> sums(rows.rows * scores);
    std::vector<double> own(rows.rows * outputs);
    for (size_t stretch = 0; stretch < stretches.size(); ++stretch) {
      stretches[stretch]->Evaluate(rows, std::span(own).first(sums.size()));
      for (size_t i = 0; i < sums.size(); ++i) own[i] = sums[i] += own[i];
      finish(counts[stretch], rows.rows, own);
      for (size_t row = 0; row < rows.rows; ++row) {
        std::copy_n(&own[row * outputs], outputs,
                    &out[(row * stretches.size() + stretch) * outputs]);
      }
    }
  };
}

}  // namespace fitd
