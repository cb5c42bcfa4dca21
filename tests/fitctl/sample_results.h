// Results with every part filled in, as no one command returns them.
#pragma once

#include <functional>
#include <string>

#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {

v1::Evaluation SampleClassification(int classes);
v1::Evaluation SampleRegression();
// With a search, every kind of diagnosis, and all that a learner can report.
v1::ModelVersion SampleVersion(const v1::Evaluation& holdout);
v1::ModelVersion SampleLeaderboard();
v1::CrossValidation SampleCrossValidation();

// Changes each string or each floating-point number, at any depth. The keys of maps stay.
void ChangeStrings(google::protobuf::Message& message,
                   const std::function<std::string(const std::string&)>& change);
void ChangeNumbers(google::protobuf::Message& message, const std::function<double(double)>& change);

}  // namespace fitd::fitctl
