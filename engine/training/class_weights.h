#pragma once

#include <absl/functional/function_ref.h>

#include "engine/base/params.h"
#include "engine/runtime/output_spec.h"

namespace fitd {

// What the learner's `class_weight` makes each class's rows count for; empty if it has none.
// `fractions` gives the classes' parts of all rows' weight.
absl::StatusOr<std::vector<double>> ClassWeights(
    const OutputSpec& output_spec, const ParamMap& params,
    absl::FunctionRef<std::vector<double>()> fractions);

// Multiplies the `weights` of rows with `classes` by those. Empty weights are all 1.
absl::Status ApplyClassWeights(std::span<const double> class_weights,
                               std::span<const int32_t> classes, SpillVector<double>& weights);

}  // namespace fitd
