// Out-of-fold predictions from one pass over all rows. They apply only where the preprocessing
// would give each fold the same features, but for a standardization that the learner accounts for.
#pragma once

#include "engine/evaluation/splits/folds.h"
#include "engine/training/fit.h"

namespace fitd {

// For each of `rows`, the outputs of a fit on all the others; NaN where that needs a fit of its
// own. Empty if there is no shortcut.
std::vector<double> PredictLeavingOut(const TrainingPlan& plan, const ResolvedSpec& resolved,
                                      std::span<const RowIndex> rows, const FitOptions& options);

// For each of the folds' rows, the outputs for each value of the learner's path from a fit on the
// repeat's other folds. Empty if there is no shortcut.
std::vector<double> PredictFromBlocks(const TrainingPlan& plan, const ResolvedSpec& resolved,
                                      const Folds& folds, size_t repeat,
                                      std::span<const double> path, const FitOptions& options);

// If not, PredictFromBlocks() is sure to return nothing.
bool MayPredictFromBlocks(const ResolvedSpec& resolved, const Folds& folds,
                          std::span<const double> path);

}  // namespace fitd
