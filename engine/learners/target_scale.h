// For defaults that are in a numeric target's own units.
#pragma once

#include "engine/learners/learner.h"

namespace fitd {

// The weighted standard deviation of the target; of several, the smallest, so that a penalty in its
// units flattens none of them. It is 1 for classes, and if no target varies.
double TargetDeviation(const TrainingData& data);

// For SearchRange::unit.
inline double InTargetUnits(double target_deviation) { return target_deviation; }

}  // namespace fitd
