// What is checked before a version is put in service.
#pragma once

#include "engine/registry/datasets.h"
#include "engine/registry/loaded_model.h"
#include "fitd/v1/registry_service.pb.h"

namespace fitd {

namespace reason {
inline constexpr Reason kNotBetter{kFailedPrecondition, "NOT_BETTER"};
}

// Refuses `model` unless it is clearly better on `data` than `present`; or, if that is null, than
// the baseline.
absl::StatusOr<v1::Comparison> PassGate(const LoadedModel& model, const LoadedModel* present,
                                        const v1::Data& data, const Datasets& datasets,
                                        Deadline deadline);

// What callers of `present` would notice of `model`.
std::vector<Warning> WarnOfChanges(const v1::ModelVersion& model, const v1::ModelVersion& present);

// Warns if `data_hash` is that of the rows that `model` was trained on.
std::vector<Warning> WarnOfSeenRows(const v1::ModelVersion& model, const std::string& data_hash);

}  // namespace fitd
