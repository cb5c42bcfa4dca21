// SHAP values: each input column's contribution to a row's score.
#pragma once

#include "engine/runtime/pipeline.h"

namespace fitd {

struct ExplanationInfo {
  ExplainedScore score;
  size_t budget =
      0;  // The most predictions that sampling takes for a row; 0 if the values are exact.
};

// Gives each member the background that explaining it needs, from a sample of the training rows.
void AddBackgrounds(const Table& table, Rows sample, Pipeline& pipeline);

// What the explanations will be, unless the pipeline has none.
absl::StatusOr<ExplanationInfo> DescribeExplanation(const Pipeline& pipeline);
size_t ExplanationCellsPerRow(const Pipeline& pipeline);

// `scores` are the pipeline's for `rows`.
absl::Status AddExplanations(const Pipeline& pipeline, const Table& table, Rows rows,
                             std::span<const double> scores, Deadline deadline, OutputTable& out);

}  // namespace fitd
