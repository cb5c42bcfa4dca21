// The way back from a projection's features to the columns that they came from.
#pragma once

#include "engine/pipeline/pipeline.h"
#include "fitd/v1/data.pb.h"

namespace fitd {

// Refuses a pipeline whose features do not determine its columns.
absl::Status CheckReconstruction(const Pipeline& pipeline);

// Adds each input: a number in its own units, and a category as its strongest level. `features` are
// Detail::kReconstruction's.
void AddReconstruction(const Pipeline& pipeline, std::span<const double> features, size_t rows,
                       v1::Table& table);

}  // namespace fitd
