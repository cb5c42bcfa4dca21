#pragma once

#include "engine/pipeline/fit.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd {

// The record of a pipeline that was fitted on `rows`: all but its identity and its holdout report.
v1::ModelVersion DescribeFit(const TrainingPlan& plan, std::span<const RowIndex> rows,
                             const FittedPipeline& fitted);

}  // namespace fitd
