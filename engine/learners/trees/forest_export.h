#pragma once

#include "engine/learners/trees/forest.h"
#include "engine/math/tensor.h"

namespace fitd {

// The forest's sums for the rows of `features`, which `infos` describes.
Tensor ExportForest(const Forest& forest, const Tensor& features,
                    std::span<const FeatureInfo> infos);

}  // namespace fitd
