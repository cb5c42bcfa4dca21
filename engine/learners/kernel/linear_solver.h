#pragma once

#include <span>

#include "engine/learners/kernel/svm_dual.h"
#include "engine/learners/neighbors/points.h"

namespace fitd {

// Solves the dual problem for the linear kernel, with a variable for each of `rows`, by coordinate
// descent (Hsieh et al., 2008). It keeps the slopes, sum c x, in place of the residuals, so a step,
// which visits one variable, costs no more than its row. With few features it only finishes what
// StartFromPrimal() began. `slopes` starts as zeros.
DualResult SolveLinearDual(const Points& points, std::span<const RowIndex> rows,
                           std::span<DualVariable> variables, const DualOptions& options,
                           std::span<double> slopes);

}  // namespace fitd
