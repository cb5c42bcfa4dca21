// Warm start: training that continues from an earlier version, with its preprocessing and its
// labels.
#pragma once

#include "engine/training/trained_model.h"
#include "engine/training/training_plan.h"

namespace fitd {

// The parent's spec, with what `given` may change. Its inputs are in the parent's order, and typed
// as the parent's are, whatever the table's `columns` were inferred to be.
absl::StatusOr<ResolvedSpec> ResolveWarmStart(const v1::Spec& given, const v1::ModelVersion& parent,
                                              std::span<const Field> columns);

// For a plan whose classes are still indexes into its labels as they were written: makes them the
// parent's.
absl::Status AdoptLabels(TrainingPlan& plan);

absl::Status CheckParentInputs(const TrainingPlan& plan);

}  // namespace fitd
