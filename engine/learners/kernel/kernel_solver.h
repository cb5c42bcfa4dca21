#pragma once

#include <span>

#include "engine/learners/kernel/svm_dual.h"
#include "engine/learners/neighbors/points.h"
#include "engine/math/kernel_function.h"

namespace fitd {

// Solves the dual problem, with a variable for each point, by decomposition (Joachims, 1999): it
// optimizes a few hundred variables at a time, and then brings all residuals up to date at once.
// That is nearly all of the work, and it suits SIMD and threads. A step moves two variables.
DualResult SolveKernelDual(const Points& points, const Kernel& kernel,
                           std::span<DualVariable> variables, const DualOptions& options);

}  // namespace fitd
