#pragma once

#include "engine/evaluation/diagnosis/later_rows.h"
#include "fitd/v1/diagnosis.pb.h"

namespace fitd {

// Says whether a model fits well, and what to try. `scores` are its answers for `held_out`, which
// may be empty, and `holdout` is what they measure.
v1::Diagnosis Diagnose(const TrainingPlan& plan, const Selected& model,
                       std::span<const RowIndex> held_out, std::span<const double> scores,
                       const v1::Evaluation& holdout, const WorkContext& context);

// Overrules a verdict that rests on held-out rows which flatter the model: those that lie between
// its training dates, or whose target a column gives away.
void Reconsider(const TrainingPlan& plan, const std::optional<LaterRowsCheck>& later,
                v1::Diagnosis& diagnosis);

}  // namespace fitd
