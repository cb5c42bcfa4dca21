// The part of a spec that says how rows are divided.
#pragma once

#include "engine/training/training_plan.h"

namespace fitd {

inline constexpr int32_t kMaxFolds = 1000;  // Over all repeats.

absl::Status CheckSplitting(const v1::Splitting& splitting);

// Whether it asks for particular folds, and not just for a group or time column.
bool NamesFolds(const v1::Splitting& splitting);

// The step of PlanTraining() that fills in the plan's folds, groups and times.
absl::Status ReadSplitColumns(const Dataset& dataset, TrainingPlan& plan);

}  // namespace fitd
