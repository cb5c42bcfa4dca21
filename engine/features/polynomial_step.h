#pragma once

#include "engine/base/params.h"
#include "engine/features/feature_step.h"

namespace fitd {

std::vector<ParamSpec> PolynomialOptions();

// All products of up to `degree` features. Category codes and sparse features pass through
// unchanged.
absl::StatusOr<std::unique_ptr<const FeatureStep>> FitPolynomialStep(const Params& options,
                                                                     const FeatureSource& input);
absl::StatusOr<std::unique_ptr<const FeatureStep>> LoadPolynomialStep(
    const ArchiveReader& in, std::span<const FeatureInfo> inputs);

}  // namespace fitd
