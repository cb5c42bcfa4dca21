#include "engine/learners/trees/growing/monotonic.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fitd {
namespace {

using LeafGroup = std::vector<uint32_t>;

// Clips both groups at the level that moves their rows least, in squares: where the `low` leaves
// above it exceed it by as much as the `high` leaves below it fall short. Clipping keeps any order
// within a group.
void Separate(const LeafGroup& low, const LeafGroup& high, Tree& tree) {
  std::vector<double>& values = tree.leaf_values;
  double from = HUGE_VAL;
  double to = -HUGE_VAL;
  for (const uint32_t leaf : high) from = std::min(from, values[leaf]);
  for (const uint32_t leaf : low) to = std::max(to, values[leaf]);
  if (to <= from) return;

  for (int halving = 0; halving < 20; ++halving) {
    const double level = std::midpoint(from, to);
    double excess = 0;
    for (const uint32_t leaf : low)
      excess += tree.leaf_fractions[leaf] * std::max(values[leaf] - level, 0.0);
    for (const uint32_t leaf : high)
      excess -= tree.leaf_fractions[leaf] * std::max(level - values[leaf], 0.0);
    (excess > 0 ? from : to) = level;
  }
  for (const uint32_t leaf : low) values[leaf] = std::min(values[leaf], from);
  for (const uint32_t leaf : high) values[leaf] = std::max(values[leaf], from);
}

}  // namespace

void MakeMonotonic(const GrowthRules& rules, Tree& tree) {
  if (rules.directions.empty()) return;
  // Undoing the splits, last first, gathers the leaves below each.
  std::vector<LeafGroup> below(tree.leaves());
  for (uint32_t leaf = 0; leaf < below.size(); ++leaf) below[leaf] = {leaf};
  for (size_t i = tree.splits.size(); i-- > 0;) {
    LeafGroup& left = below[tree.splits[i].leaf];
    const LeafGroup right = std::move(below[i + 1]);
    const int direction = rules.DirectionOf(tree.splits[i].feature);
    if (direction > 0) Separate(left, right, tree);
    if (direction < 0) Separate(right, left, tree);
    left.insert(left.end(), right.begin(), right.end());
  }
}

}  // namespace fitd
