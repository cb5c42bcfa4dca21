// The way back from a projection's features to the columns that they came from.
#pragma once

#include "engine/runtime/pipeline.h"

namespace fitd {

// Refuses a pipeline whose features do not determine its columns.
absl::Status CheckReconstruction(const Pipeline& pipeline);

// Adds each input: a number in its own units, and a category as the one with the largest indicator.
// `features` are those of AuxiliaryOutput::kReconstruction.
void AddReconstruction(const Pipeline& pipeline, std::span<const double> features,
                       OutputTable& out);

}  // namespace fitd
