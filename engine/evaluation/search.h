#pragma once

#include "engine/evaluation/choice.h"
#include "engine/evaluation/fold_fitter.h"

namespace fitd {

// Runs the search of the plan's spec on the fitter's folds.
absl::StatusOr<Choice> Search(FoldFitter& fitter, const WorkContext& context);

// In seconds, if the search has one.
std::optional<double> TimeLimitOf(const v1::Search& search);

}  // namespace fitd
