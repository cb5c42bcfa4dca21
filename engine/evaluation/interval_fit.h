#pragma once

#include "engine/evaluation/model_selection.h"

namespace fitd {

// What the prediction intervals or sets of a model rest on. No row serves both to fit the scale of
// the errors and to measure them.
absl::StatusOr<HeldOutErrors> FitIntervals(const HoldoutFit& fit, const WorkContext& context);

}  // namespace fitd
