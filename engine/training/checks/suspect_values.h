// Values that may not mean what they are read as.
#pragma once

#include "engine/training/training_plan.h"

namespace fitd {

// Adds a warning for each input or target with a likely placeholder for a missing value, such as
// -999 or 9999-12-31, for categories that nearly match, and for a numeric target that may be class
// codes, unless `task_was_given`.
void WarnOfSuspectValues(TrainingPlan& plan, bool task_was_given);

}  // namespace fitd
