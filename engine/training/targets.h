// The steps of PlanTraining() that concern the targets.
#pragma once

#include "engine/training/training_plan.h"

namespace fitd {

// Chooses the task, and fills in the plan's output spec, ground truth, weights and rows.
absl::Status ReadTargets(const Dataset& dataset, TrainingPlan& plan);

// For rows whose target is missing.
Warning RowsDroppedWarning(const OutputSpec& output_spec, size_t rows);

}  // namespace fitd
