#pragma once

#include "engine/evaluation/selection.h"
#include "fitd/v1/diagnosis.pb.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// Diagnose(), for the tasks that have no right answers to compare with. `held_out` may be empty.
v1::Diagnosis DiagnoseWithoutLabels(const TrainingPlan& plan, const Selected& model,
                                    std::span<const RowIndex> held_out,
                                    const v1::Evaluation& holdout);

}  // namespace fitd
