// A training job that repeats a version's spec, and its gate.
#pragma once

#include "engine/registry/dataset_files.h"
#include "engine/training/trained_model.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {

struct RetrainingPlan {
  v1::TrainRequest request;  // Its request_id is the same whenever the work would be.
  v1::Retraining retraining;
};

absl::StatusOr<RetrainingPlan> PlanRetraining(const v1::RetrainRequest& request,
                                              const v1::ModelVersion& source,
                                              const v1::Dataset& dataset);

// Compares `model` with `incumbent` on those of its held-out rows that the incumbent has not seen
// either. The result lacks the versions' names.
absl::StatusOr<v1::Comparison> CompareRetrained(const Pipeline& model,
                                                std::span<const RowIndex> held_out,
                                                const TrainedModel& incumbent,
                                                const DatasetFiles& files, const Dataset& dataset);

}  // namespace fitd
