// For DefinitionOf(), which keeps each for good.
#pragma once

#include "engine/runtime/output_spec.h"

namespace fitd {

const TaskDefinition* NewClassificationTask();
const TaskDefinition* NewRegressionTask();
const TaskDefinition* NewClusteringTask();
const TaskDefinition* NewProjectionTask();
const TaskDefinition* NewDensityTask();
const TaskDefinition* NewAnomalyDetectionTask();
const TaskDefinition* NewPolicyTask();

}  // namespace fitd
