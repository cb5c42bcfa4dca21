#pragma once

#include <span>

#include "engine/learners/kernel/svm_dual.h"
#include "engine/learners/neighbors/points.h"

namespace fitd {

// Newton's method repays its matrices up to this many features.
inline constexpr size_t kMaxNewtonFeatures = 1000;

// Gives the variables of the linear problem values at or near their optimum, and returns the
// intercept that goes with them. It minimizes the primal by Newton's method, with the loss's
// corners rounded over ever smaller widths (Chapelle, 2007). That takes a few dozen passes over the
// rows, on all threads, whatever C and the features' scales are.
double StartFromPrimal(const Points& points, std::span<const RowIndex> rows, size_t features,
                       std::span<DualVariable> variables, const DualOptions& options);

}  // namespace fitd
