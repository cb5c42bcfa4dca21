#pragma once

#include "engine/base/params.h"
#include "engine/pipeline/outcome.h"

namespace fitd {

// Multiplies the `weights` of rows with `classes` by the learner's `class_weight`, if it has
// one. Empty weights are all 1.
absl::Status ApplyClassWeights(const Outcome& outcome, const ParamMap& params,
                               std::span<const int32_t> classes, std::vector<double>& weights);

}  // namespace fitd
