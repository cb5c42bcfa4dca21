#pragma once

#include <string>
#include <vector>

#include "engine/learners/learner.h"
#include "engine/learners/trees/binning/ranked_features.h"
#include "engine/learners/trees/forest.h"

namespace fitd {

// A CART tree as indented lines for people, in the columns' own names and units. A tree of more
// than kMaxReportLines lines is cut at the greatest depth that fits.
std::vector<std::string> DescribeTree(const Tree& tree, const TrainingData& data,
                                      const RankedFeatures& features);

}  // namespace fitd
