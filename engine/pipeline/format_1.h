#pragma once

#include "engine/base/archive.h"
#include "engine/pipeline/model_file.h"

namespace fitd {

// A file of format 1 does not state the loss that its model was trained for. This takes it from the
// hyperparameters in the record. `in` holds the pipeline's arrays.
absl::Status RecoverTrainingLoss(const ArchiveReader& in, TrainedModel& model);

}  // namespace fitd
