#pragma once

#include "engine/pipeline/training_plan.h"

namespace fitd {

// Multiplies the `weights` of rows with `classes` by the plan's `class_weight` parameter, if it has
// one. Empty weights are all 1.
absl::Status ApplyClassWeights(const TrainingPlan& plan, std::span<const int32_t> classes,
                               std::vector<double>& weights);

}  // namespace fitd
