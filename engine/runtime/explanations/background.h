// What an explanation compares a row with.
#pragma once

#include "engine/features/feature_source.h"

namespace fitd {

inline constexpr size_t kBackgroundRows = 32;

// The mean of each dense feature; NaN for a category.
std::vector<double> DenseMeans(const FeatureSource& source);

// Up to kBackgroundRows made-up rows, one after the other, with the distribution of each dense
// feature and about their correlations. A number in them is a mean of five or more rows, and they
// show which values go together only for groups of as many, so they reveal no row of `source`.
std::vector<double> SyntheticRows(const FeatureSource& source);

}  // namespace fitd
