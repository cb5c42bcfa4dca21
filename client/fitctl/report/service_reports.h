// How versions are doing in service.
#pragma once

#include <vector>

#include "fitd/v1/drift.pb.h"
#include "fitd/v1/job.pb.h"
#include "fitd/v1/overview.pb.h"
#include "fitd/v1/promotion.pb.h"

namespace fitd::fitctl {

// A line for each version in service, and then what needs attention.
void PrintOverview(const std::vector<v1::ModelOverview>& models);
void PrintDrift(const v1::Drift& drift);

// As in "churn:4 as a canary on 10.0% of its calls".
std::string ExperimentText(const std::string& name, const v1::Experiment& experiment);
void PrintExperiment(const v1::ExperimentReport& report);

// As in "churn:4 beats churn:3: log_loss 0.3120 against 0.3544 on 900 rows (p = 0.002)."
std::string VictoryText(const v1::Comparison& comparison);
// The same facts, for a candidate that may not have won.
std::string ComparisonText(const v1::Comparison& comparison);
// What a retraining that has succeeded repeated, and whether it promoted its version.
void PrintRetraining(const v1::Job& job);

}  // namespace fitd::fitctl
