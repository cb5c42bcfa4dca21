// The flags that say how to score and choose a model: splits, search, decisions and diagnosis.
#pragma once

#include "client/fitctl/command.h"
#include "fitd/v1/spec.pb.h"

namespace fitd::fitctl {

Parameters SplittingFlags();
Parameters SearchFlags();
Parameters DecisionFlags();
Parameters DiagnosisFlags();

// Lays all of these flags over `spec`. A part of it that has no flag given stays as it is.
void ApplySelectionFlags(const Arguments& arguments, v1::Spec& spec);
void ApplyDecisionFlags(const Arguments& arguments, v1::DecisionOptions& decision);

}  // namespace fitd::fitctl
