// Compares the rows that a version predicts with those that it was trained on.
#pragma once

#include "engine/base/sum_accumulator.h"
#include "engine/runtime/predictor.h"
#include "fitd/v1/drift.pb.h"

namespace fitd {

// Counts predicted rows in the bins of the pipeline's drift baseline, if it has one. The more rows
// there are, the fewer it looks at.
void CountForDrift(const Pipeline& pipeline, const Table& table, Rows rows,
                   const PredictResult& result, SumAccumulator& accumulator);

// `sums` are from such accumulators, and `inputs` are the pipeline's.
v1::Drift DetectDrift(const DriftBaseline& baseline, std::span<const Field> inputs,
                      std::vector<double> sums);

}  // namespace fitd
