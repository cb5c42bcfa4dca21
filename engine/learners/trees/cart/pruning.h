#pragma once

#include <vector>

#include "engine/learners/trees/cart/cart_grower.h"

namespace fitd {

// Minimal cost-complexity pruning: keeps the smallest subtree with the least impurity plus `alpha`
// for each leaf. A leaf that replaces others gets their total weight and their weighted mean value.
// The tree's leaf_fractions are not touched.
void Prune(double alpha, CartTree& grown, std::vector<double>& leaf_weights);

}  // namespace fitd
