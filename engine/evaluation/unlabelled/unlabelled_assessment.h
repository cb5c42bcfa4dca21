#pragma once

#include "engine/evaluation/assessment.h"

namespace fitd {

// For clusters, projections, densities and outliers.
std::unique_ptr<Assessment> AssessUnsupervised(const Pipeline& pipeline);

// A picture of some of the plan's rows.
absl::StatusOr<v1::Projection> ProjectRows(const TrainingPlan& plan, const Pipeline& pipeline,
                                           std::span<const RowIndex> rows);

}  // namespace fitd
