// How a model's predictions depend on its inputs, over many rows. `table` has those inputs.
#pragma once

#include "engine/runtime/pipeline.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// The mean prediction with each of some values of one input in all rows (Friedman, 2001).
absl::Status AddPartialDependence(const Pipeline& pipeline, Table table, size_t input,
                                  Deadline deadline, v1::Evaluation& out);

absl::Status AddShapSummary(const Pipeline& pipeline, const Table& table, Deadline deadline,
                            v1::Evaluation& out);

}  // namespace fitd
