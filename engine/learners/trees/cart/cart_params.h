// The parameters that decision_tree, random_forest and adaboost share.
#pragma once

#include <vector>

#include "engine/learners/learner.h"
#include "engine/learners/trees/cart/cart_grower.h"

namespace fitd {

inline constexpr FeatureNeeds kCartNeeds{
    .native_categories = true, .native_missing = true, .standardized = false};

// A learner's `own` parameters, and then those of its trees. Where an entry of `own` has the name
// of one of those, it takes its place.
std::vector<ParamSpec> WithCartParams(std::vector<ParamSpec> own);

// `automatic` has what the learner's own "auto" values mean for this task. Whatever was left at
// "auto" is noted in the report.
absl::StatusOr<CartRules> ChooseCartRules(const Params& params, const TrainingData& data,
                                          ParamMap automatic, FitReport& report);

}  // namespace fitd
