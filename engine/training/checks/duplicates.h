// Rows that are copies of one another. Split apart, they let a model be scored on rows that it has
// memorized.
#pragma once

#include "engine/training/training_plan.h"

namespace fitd {

// The step of PlanTraining() that fills in the plan's row keys, and its duplicates if it has any.
void FindDuplicates(TrainingPlan& plan);

}  // namespace fitd
