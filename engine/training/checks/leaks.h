#pragma once

#include "engine/training/training_plan.h"

namespace fitd {

// Adds a warning for each column that all but decides a target on its own.
void WarnOfLeaks(TrainingPlan& plan);

}  // namespace fitd
