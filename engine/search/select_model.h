// From a spec and some rows to the one pipeline that it asks for, by whatever search that takes.
#pragma once

#include "engine/evaluation/model_selection.h"
#include "engine/evaluation/work_context.h"

namespace fitd {

// The ModelSelector: a plain fit, a hyperparameter search or AutoML, and then any decision
// threshold.
absl::StatusOr<Selected> SelectModel(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                     const v1::Splitting& splitting, const WorkContext& context,
                                     const OtherWork& other_work = {});

}  // namespace fitd
