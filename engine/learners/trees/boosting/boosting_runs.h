// The ways in which boosters are run: for given rounds, with early stopping, or in stages.
#pragma once

#include "engine/learners/staged_fit.h"
#include "engine/learners/trees/boosting/boosting_params.h"

namespace fitd {

absl::StatusOr<FitResult> Boost(const TrainingData& data, const BoostingPlan& plan,
                                const FitContext& context);

// `plan` has no early stopping, and its rounds are the most.
std::unique_ptr<StagedFit> BoostInStages(const TrainingData& data, BoostingPlan plan,
                                         const FitContext& context, const FeatureSource& held_out);

}  // namespace fitd
