#pragma once

#include "engine/evaluation/choice.h"
#include "engine/evaluation/work.h"

namespace fitd {

// Chooses a model or a blend for `rows` of a plan whose learner is "auto", and leaves time to fit
// it.
absl::StatusOr<Choice> SearchAmongLearners(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                           const v1::Splitting& splitting,
                                           const WorkContext& context);

}  // namespace fitd
