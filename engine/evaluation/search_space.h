// The settings that a search varies, and the specs that they stand for.
#pragma once

#include "engine/pipeline/training_plan.h"

namespace fitd {

// One setting, with the values that it may take.
struct Axis {
  std::string key;
  std::vector<ParamValue> values;  // Empty for a range.
  double low = 0;
  double high = 0;
  bool log_scale = false;
  bool whole = false;

  // The value at a place from 0 to 1.
  ParamValue At(double place) const;
  // The middle of the places that have the same value as `place`.
  double Snap(double place) const;
  // The list, or up to `count` evenly spaced values of the range.
  std::vector<ParamValue> Grid(size_t count) const;
  // Whether near places have like values.
  bool IsOrdered() const;
};

// Checks the dimensions against the plan's learner, columns and steps. With none, it gives the
// learner's default ranges. The result is never empty.
absl::StatusOr<std::vector<Axis>> ResolveSpace(
    const TrainingPlan& plan, const google::protobuf::RepeatedPtrField<v1::Dimension>& space);

// Removes the settings that the others leave without meaning, such as a parameter of another
// learner.
void DropIdleSettings(const TrainingPlan& plan, ParamMap& settings);

// The plan's spec with `settings`, whose keys are those of a space.
absl::StatusOr<ResolvedSpec> ApplySettings(const TrainingPlan& plan, const ParamMap& settings);

}  // namespace fitd
