#pragma once

#include "engine/evaluation/cross_validation/fold_fitter.h"
#include "engine/evaluation/model_selection.h"

namespace fitd {

// Runs the search of the plan's spec on the fitter's folds.
absl::StatusOr<Choice> Search(FoldFitter& fitter, const WorkContext& context);

}  // namespace fitd
