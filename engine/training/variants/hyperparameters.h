// How a trial differs from a plan's spec. The keys are those of v1::Dimension.
#pragma once

#include "engine/training/training_plan.h"

namespace fitd {

inline constexpr char kLearnerKey[] = "learner";
inline constexpr char kStepsKey[] = "steps";

// "age:bins" as its owner and its option; a parameter has no owner.
std::pair<std::string, std::string> SplitKey(const std::string& key);

// Whether an owner is a step. A column of the same name wins, unless the spec has that step.
bool IsStep(const TrainingPlan& plan, const std::string& owner);

// The names in a value of kStepsKey.
std::vector<std::string> StepsIn(const ParamValue& value);

// Both are null if there is none. The second also finds those of a wrapper's base.
const ParamSpec* FindIn(std::span<const ParamSpec> table, std::string_view name);
const ParamSpec* FindParam(const TrainingPlan& plan, const LearnerSpec& learner,
                           std::string_view name);

// Whether the plan's spec sets this parameter or option, or for kStepsKey any step.
bool IsGiven(const TrainingPlan& plan, const std::string& key);

// Removes the hyperparameters that the others leave without meaning, such as one of another
// learner.
void DropInactiveHyperparameters(const TrainingPlan& plan, ParamMap& hyperparameters);

// Removes the parameters that the learner refuses as inactive, such as gamma beside kernel=linear.
void DropInactiveParams(const TrainingPlan& plan, ParamMap& hyperparameters);

// The plan's spec with `hyperparameters`.
absl::StatusOr<ResolvedSpec> ApplyHyperparameters(const TrainingPlan& plan,
                                                  const ParamMap& hyperparameters);

}  // namespace fitd
