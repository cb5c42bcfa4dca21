#pragma once

#include "engine/learners/trees/growing/tree_grower.h"

namespace fitd {

// Moves the values of leaves, which have one each, until no leaf on the low side of a split by a
// constrained feature is above any on its high side. Two rows that differ in only that feature part
// at such a split, so the tree is then monotonic for every row.
void MakeMonotonic(const GrowthRules& rules, Tree& tree);

}  // namespace fitd
