#pragma once

#include "engine/features/training_levels.h"

namespace fitd {

// Encodes, for trees, a category with more than kMaxLevels `levels`, those of GatherLevels().
absl::StatusOr<FittedEncoder> FitPagedEncoder(const EncoderInput& input,
                                              std::span<const Level> levels);

}  // namespace fitd
