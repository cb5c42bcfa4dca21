#pragma once

#include "engine/learners/attribution.h"
#include "engine/runtime/pipeline.h"

namespace fitd {

inline constexpr size_t kSamplingBudget = 4096;  // Predictions for one row.
inline constexpr size_t kMaxSampledColumns = 1500;

// The part of that budget for each member, which is less in a large ensemble.
size_t SamplingBudget(const ModelGraph& graph);

// As Attributable::Attribute(), for any member's output. It turns a background row into `row` one
// column or word at a time, in random orders, and credits each with the change that it makes
// (Strumbelj and Kononenko, 2010). The orders are the same for every row. `row` has the encoder's
// features.
double SampleShapley(const Pipeline& pipeline, const ModelGraph::Member& member,
                     const RowToExplain& row, std::span<double> parts, Deadline deadline);

}  // namespace fitd
