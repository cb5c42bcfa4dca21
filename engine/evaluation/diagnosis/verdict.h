#pragma once

#include "engine/evaluation/diagnosis/later_rows.h"
#include "fitd/v1/diagnosis.pb.h"

namespace fitd {

// Says whether a supervised model fits well, and what to try. `holdout` has its metrics.
v1::Diagnosis Diagnose(const HoldoutFit& fit, const v1::Evaluation& holdout,
                       const WorkContext& context);

// Turns the failure of a part of a diagnosis into a warning, since the model is still good.
void WarnIfIncomplete(const absl::Status& diagnosed,
                      google::protobuf::RepeatedPtrField<v1::Warning>& warnings);

// Overrules a verdict that rests on held-out rows which flatter the model: those that lie between
// its training dates, or whose target a column gives away.
void Reconsider(const TrainingPlan& plan, const std::optional<LaterRowsCheck>& later,
                v1::Diagnosis& diagnosis);

}  // namespace fitd
