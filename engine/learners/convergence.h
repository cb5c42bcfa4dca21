// How every iterative learner says why it stopped.
#pragma once

#include <string_view>

#include "engine/learners/learner.h"

namespace fitd {

// The warning NOT_CONVERGED. `effort` is as in "30 epochs".
Warning NotConverged(std::string_view effort, std::string_view remedy);

// The warning NO_EARLY_STOPPING. `off` is the hyperparameter value that turns early stopping off.
Warning NoEarlyStopping(size_t rows, std::string_view off);

// Fills in the report's iterations, why they stopped, and any warning about it.
void ReportConvergence(bool converged, int64_t iterations, std::string_view remedy,
                       FitReport& report);

}  // namespace fitd
