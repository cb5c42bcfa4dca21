// Sequential minimal optimization on a problem whose whole kernel matrix is at hand.
#pragma once

#include <cstdint>
#include <span>

#include "engine/learners/kernel/svm_dual.h"

namespace fitd {

// Moves two variables at a time, chosen by their second-order gain (Fan, Chen and Lin, 2005), until
// `tolerance` or `max_steps` is reached. Returns the number of steps. `kernel` has a row of
// PadPoints(variables.size()) finite values for each variable. It changes values, not residuals.
int64_t TakePairSteps(const double* kernel, std::span<DualVariable> variables, double epsilon,
                      double tolerance, int64_t max_steps);

}  // namespace fitd
