// A model file: a header with a format version and a checksum, then an archive with the version's
// record and its pipeline. docs/compatibility/model-file.md gives the layout.
#pragma once

#include "engine/pipeline/pipeline.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd {

inline constexpr uint32_t kModelFormatVersion = 2;

struct TrainedModel {
  v1::ModelVersion record;
  Pipeline pipeline;
};

// The same model always gives the same bytes.
absl::Status WriteModelFile(const TrainedModel& model,
                            absl::FunctionRef<absl::Status(std::string_view)> sink);

// Whether `bytes` start as a model file does, even one that is damaged.
bool IsModelFile(std::string_view bytes);

// Copies what it needs from `bytes`, which start on an 8-byte boundary and may be anything at all.
absl::StatusOr<TrainedModel> ReadModelFile(std::string_view bytes);

}  // namespace fitd
