// The steps of PlanTraining() that concern the targets.
#pragma once

#include "engine/pipeline/training_plan.h"

namespace fitd {

// Chooses the task, and fills in the plan's outcome, truth, weights and rows.
absl::Status ReadTargets(const Dataset& dataset, TrainingPlan& plan);

}  // namespace fitd
