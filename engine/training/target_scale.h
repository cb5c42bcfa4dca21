// A numeric target as the learner sees it: its logarithm, or its rate per unit of exposure.
#pragma once

#include "engine/training/training_plan.h"

namespace fitd {

// The step of PlanTraining() that fills in the output spec's transform, exposure and loss, and
// refuses the rows that do not suit them.
absl::Status PlanTargetScale(TrainingPlan& plan);

// What a model of the plan's spec, or of a variant, is judged by.
TrainingLoss LossOf(const TrainingPlan& plan, const ResolvedSpec& resolved);
// Refuses that loss if it does not go with the transform, or with the target of some row.
absl::Status CheckLoss(const TrainingPlan& plan, const ResolvedSpec& resolved);

// One target of `rows`, for a learner.
SpillVector<double> LearnerTarget(const TrainingPlan& plan, size_t target, Rows rows);
// Turns a learner's outputs for `rows`, which have equally many each, into predictions.
void RestoreTargetScale(const TrainingPlan& plan, Rows rows, std::span<double> outputs);

}  // namespace fitd
