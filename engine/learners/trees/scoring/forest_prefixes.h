#pragma once

#include "engine/learners/shortcuts.h"
#include "engine/learners/trees/forest.h"

namespace fitd {

// Turns the sums of `rows` rows over the first `trees` trees, which start `out`, into their
// outputs.
using FinishSums = std::function<void(size_t trees, size_t rows, std::span<double> out)>;

// Scores each prefix of a forest, at the cost of scoring the whole once. The counts ascend.
PathPredictor PredictAtPrefixes(Forest forest, std::vector<size_t> tree_counts, size_t outputs,
                                FinishSums finish);

}  // namespace fitd
