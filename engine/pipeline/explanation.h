// Why a pipeline answers as it does: each input column's part in a row's score.
#pragma once

#include "engine/pipeline/pipeline.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {

// Gives each member the background that explaining it needs, from a sample of the training rows.
void AddBackgrounds(const Table& table, Rows sample, Pipeline& pipeline);

// What the explanations will be, unless the pipeline has none.
absl::StatusOr<v1::Explanation> DescribeExplanation(const Pipeline& pipeline);

size_t ExplanationCellsPerRow(const Pipeline& pipeline);

// `scores` are the pipeline's for `rows`.
absl::Status AddExplanations(const Pipeline& pipeline, const Table& table, Rows rows,
                             std::span<const double> scores, Deadline deadline, v1::Table& answer);

}  // namespace fitd
