#pragma once

#include "engine/features/training_categories.h"

namespace fitd {

// Encodes, for trees, a column with more than kMaxCategories `categories`, those of
// GatherCategories().
absl::StatusOr<FittedEncoder> FitPagedEncoder(const EncoderInput& input,
                                              std::span<const Category> categories);

}  // namespace fitd
