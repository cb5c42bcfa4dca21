#pragma once

#include <cstdint>
#include <memory>

#include "engine/learners/trees/boosting/boosting_loss.h"
#include "engine/learners/trees/growing/split_finder.h"

namespace fitd {

// The log loss of three or more classes, for one tree a round whose leaves score every class.
std::unique_ptr<BoostingLoss> MakeVectorLeafLoss(const TrainingData& data, const SplitRules& rules,
                                                 uint64_t seed);

}  // namespace fitd
