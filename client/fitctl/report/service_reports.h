// How versions are doing in service.
#pragma once

#include "fitd/v1/drift.pb.h"
#include "fitd/v1/promotion.pb.h"

namespace fitd::fitctl {

void PrintDrift(const v1::Drift& drift);

// As in "churn:4 as a canary on 10.0% of its calls".
std::string ExperimentText(const std::string& name, const v1::Experiment& experiment);
void PrintExperiment(const v1::ExperimentReport& report);

}  // namespace fitd::fitctl
