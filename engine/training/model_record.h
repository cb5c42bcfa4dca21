#pragma once

#include "engine/training/fit.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd {

// The record of a pipeline and of how it was fitted, without its identity and its scores.
v1::ModelVersion DescribeFit(const TrainingPlan& plan, const FittedPipeline& fitted);

// The part of that which is the report's rules and tables.
void AddLearned(const FitReport& report, v1::ModelVersion& record);

}  // namespace fitd
