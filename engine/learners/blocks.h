// Hands the rows of a source to a model, block by block and in parallel.
#pragma once

#include <absl/functional/function_ref.h>

#include "engine/learners/model.h"

namespace fitd {

// Calls use(block, first_row, scratch). `scratch` has room for `width` values for each of the
// block's rows.
void ForEachBlock(const FeatureSource& rows, size_t width,
                  absl::FunctionRef<void(const FeatureBlock&, size_t, std::span<double>)> use);

// The `width` values that predict() writes for each row, row after row.
std::vector<double> PredictInBlocks(
    const FeatureSource& rows, size_t width,
    absl::FunctionRef<void(const FeatureBlock&, std::span<double>)> predict);

std::vector<double> PredictInBlocks(const Model& model, const FeatureSource& rows, size_t outputs);
std::vector<double> PredictInBlocks(const Model& model, const FeatureSource& rows,
                                    AuxiliaryOutput auxiliary);

}  // namespace fitd
