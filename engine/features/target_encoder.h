// Target encoding as a part of another encoder.
#pragma once

#include "engine/features/lookup_encoder.h"
#include "engine/features/target_statistics/cross_fitting.h"

namespace fitd {

struct TargetEncoding {
  LookupRule rule;       // A category's id is its position among the categories.
  BoundColumn training;  // With each feature's cross-fitted values.
};

// `categories` are those of GatherCategories(). Without HasTargets(), the rule has no feature yet.
absl::StatusOr<TargetEncoding> FitTargetEncoding(const EncoderInput& input,
                                                 std::span<const Category> categories);

}  // namespace fitd
