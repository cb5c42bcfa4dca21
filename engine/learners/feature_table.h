#pragma once

#include "engine/learners/learner.h"
#include "engine/math/matrix.h"

namespace fitd {

// A table with a line for each feature, and for each column of `values` one named by `prefix` and
// its number from `first_number`. Of sparse features it lists only each column's largest.
LearnedTable FeatureTable(std::string title, std::span<const FeatureInfo> features,
                          const Matrix& values, std::string_view prefix, size_t first_number);

// Turns points, a column for each, from features into the columns' own units.
Matrix InOwnUnits(Matrix points, std::span<const FeatureInfo> features);

}  // namespace fitd
