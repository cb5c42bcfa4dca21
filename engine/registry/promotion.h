// What is checked before a version is put in service.
#pragma once

#include "engine/registry/datasets.h"
#include "engine/registry/loaded_model.h"
#include "fitd/v1/registry_service.pb.h"

namespace fitd {

namespace reason {
inline constexpr Reason kNotBetter{kFailedPrecondition, "NOT_BETTER"};
inline constexpr Reason kComparedOnTrainingRows{kFailedPrecondition, "COMPARED_ON_TRAINING_ROWS"};
}  // namespace reason

// Refuses `model` unless it is clearly better on `data` than `present`; or, if that is null, than
// the baseline. Refuses rows that `model` was trained on.
absl::StatusOr<v1::Comparison> PassGate(const LoadedModel& model, const LoadedModel* present,
                                        const v1::Data& data, const Datasets& datasets,
                                        Deadline deadline);

// The gate's verdict on a comparison that has the versions' names. `doubt` ends a refusal.
absl::Status CheckBetter(const v1::Comparison& found, std::string_view doubt = "");

// What callers of `present` would notice of `model`.
std::vector<Warning> WarnOfChanges(const v1::ModelVersion& model, const v1::ModelVersion& present);

// Refuses the same file that `model` was trained on, which its rows alone do not always show.
absl::Status CheckNotTrainingFile(const v1::ModelVersion& model, const std::string& data_hash);

}  // namespace fitd
