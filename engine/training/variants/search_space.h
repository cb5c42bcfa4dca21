// The hyperparameters that a search varies.
#pragma once

#include "engine/training/training_plan.h"
#include "engine/training/variants/axis.h"

namespace fitd {

// Checks the dimensions against the plan's learner, columns and steps. With none, it gives the
// learner's default ranges. The result is never empty.
absl::StatusOr<std::vector<Axis>> ResolveSpace(
    const TrainingPlan& plan, const google::protobuf::RepeatedPtrField<v1::Dimension>& space);

// Refuses a search that would replace, in every trial, something that the spec sets.
absl::Status CheckSpecIsKept(const TrainingPlan& plan, std::span<const Axis> axes);

}  // namespace fitd
