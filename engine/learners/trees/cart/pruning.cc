#include "engine/learners/trees/cart/pruning.h"

#include <algorithm>
#include <cmath>

namespace fitd {
namespace {

// For each split, whether it and the best choice of those below it gain more than they cost.
std::vector<bool> PayingSplits(double alpha, const CartTree& grown) {
  std::vector<bool> pays(grown.gains.size());
  std::vector<double> profit(grown.tree.leaves());  // Of the later splits that grow from each leaf.
  for (size_t i = pays.size(); i-- > 0;) {
    double& own = profit[grown.tree.splits[i].leaf];
    own = std::max(0.0, grown.gains[i] - alpha + own + profit[i + 1]);
    pays[i] = own > 0;
  }
  return pays;
}

}  // namespace

void Prune(double alpha, CartTree& grown, std::vector<double>& leaf_weights) {
  const Tree& full = grown.tree;
  const std::vector<bool> pays = PayingSplits(alpha, grown);
  CartTree pruned;
  std::vector<uint32_t> new_leaf(full.leaves());
  std::vector<bool> is_closed(full.leaves());  // Whether a split on the way to the leaf was cut.
  for (size_t i = 0; i < pays.size(); ++i) {
    Split split = full.splits[i];
    if (is_closed[split.leaf] || !pays[i]) {
      is_closed[split.leaf] = is_closed[i + 1] = true;
      new_leaf[i + 1] = new_leaf[split.leaf];
      continue;
    }
    new_leaf[i + 1] = pruned.tree.leaves();
    split.leaf = new_leaf[split.leaf];
    if (split.category_set != Split::kNumeric) {
      pruned.tree.category_sets.push_back(full.category_sets[split.category_set]);
      split.category_set = static_cast<int32_t>(pruned.tree.category_sets.size() - 1);
    }
    pruned.tree.splits.push_back(split);
    pruned.gains.push_back(grown.gains[i]);
  }

  const size_t width = full.leaf_values.size() / full.leaves();
  std::vector<double> weights(pruned.tree.leaves());
  pruned.tree.leaf_values.resize(weights.size() * width);
  for (size_t leaf = 0; leaf < full.leaves(); ++leaf) {
    weights[new_leaf[leaf]] += leaf_weights[leaf];
    const double fraction = leaf_weights[leaf] / weights[new_leaf[leaf]];
    for (size_t k = 0; k < width; ++k) {
      double& mean = pruned.tree.leaf_values[new_leaf[leaf] * width + k];
      mean = std::lerp(mean, full.leaf_values[leaf * width + k], fraction);
    }
  }
  grown = std::move(pruned);
  leaf_weights = std::move(weights);
}

}  // namespace fitd
