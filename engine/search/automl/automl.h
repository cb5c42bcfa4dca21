#pragma once

#include "engine/evaluation/model_selection.h"

namespace fitd {

// Fits the default model on `rows` of a plan whose learner is "auto", and then spends the rest of
// the time limit on finding and fitting a better model or ensemble.
absl::StatusOr<Selected> RunAutoMl(const TrainingPlan& plan, const AutoMlOptions& options,
                                   std::span<const RowIndex> rows, const v1::Splitting& splitting,
                                   const OtherWork& other_work, const WorkContext& context);

}  // namespace fitd
