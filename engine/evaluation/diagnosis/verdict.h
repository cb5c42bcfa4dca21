#pragma once

#include "engine/evaluation/selection.h"
#include "fitd/v1/diagnosis.pb.h"

namespace fitd {

// Says whether a model fits well, and what to try. `scores` are its answers for `held_out`, which
// may be empty.
v1::Diagnosis Judge(const TrainingPlan& plan, const Selected& model,
                    std::span<const RowIndex> held_out, std::span<const double> scores,
                    const WorkContext& context);

}  // namespace fitd
