// Results with every part filled in, as no one command returns them.
#pragma once

#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {

v1::Evaluation SampleClassification(int classes);
// With a search, every kind of diagnosis, and all that a learner can report.
v1::ModelVersion SampleVersion(const v1::Evaluation& holdout);
v1::ModelVersion SampleLeaderboard();
v1::CrossValidation SampleCrossValidation();

}  // namespace fitd::fitctl
