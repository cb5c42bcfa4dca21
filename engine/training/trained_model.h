// A pipeline with its record, and the model file that holds both.
#pragma once

#include "engine/runtime/model_file.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd {

struct TrainedModel {
  v1::ModelVersion record;
  Pipeline pipeline;
};

// The same model always gives the same bytes.
absl::Status WriteModelFile(const TrainedModel& model,
                            absl::FunctionRef<absl::Status(std::string_view)> sink);

// Copies what it needs from `bytes`, which start on an 8-byte boundary and may be anything at all.
// It fills in what a file of an earlier release does not state.
absl::StatusOr<TrainedModel> ReadModelFile(std::string_view bytes);

}  // namespace fitd
