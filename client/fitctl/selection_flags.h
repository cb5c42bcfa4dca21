// The flags that say how to score and choose a model: splits, search, decisions, diagnosis and
// inspection.
#pragma once

#include "client/fitctl/command.h"
#include "fitd/v1/spec.pb.h"

namespace fitd::fitctl {

Parameters SplittingFlags();
Parameters SearchFlags();
Parameters DecisionFlags();
Parameters FittedDecisionFlags();  // Those that need out-of-fold predictions.
Parameters DiagnosisFlags();
Parameter SegmentFlag();
Parameters ColumnEffectFlags();

// The flag's value, which must not be empty if the flag is given.
std::string ColumnName(const Arguments& arguments, const std::string& flag);

// Lays all of these flags over `spec`. A part of it that has no flag given stays as it is.
void ApplySelectionFlags(const Arguments& arguments, v1::Spec& spec);
void ApplyDecisionFlags(const Arguments& arguments, v1::DecisionOptions& decision);
void ApplyInspectionFlags(const Arguments& arguments, v1::InspectionOptions& inspection);

}  // namespace fitd::fitctl
