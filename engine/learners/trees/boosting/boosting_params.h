// The parameters of gradient_boosting, and what "auto" makes of them.
#pragma once

#include <vector>

#include "engine/learners/learner.h"
#include "engine/learners/trees/boosting/booster.h"

namespace fitd {

std::vector<ParamSpec> BoostingParams();

// Refuses parameters that contradict each other, or that would have no effect.
absl::Status CheckBoostingParams(const Params& params);

// Whether early stopping chooses the rounds, provided that there are rows enough.
bool StopsEarly(const Params& params);

// Whether a round grows one tree for all classes.
bool HasVectorLeaves(const Params& params, const ModelShape& shape);

struct BoostingPlan {
  std::string objective;
  std::optional<TrainingLoss> deviance;  // If that is the objective.
  double alpha = 0;
  bool vector_leaves = false;
  size_t max_bin = 0;
  size_t rounds = 0;    // With early stopping, the most.
  size_t patience = 0;  // 0 turns early stopping off.
  // For early stopping: the rows that each of the boosters that are averaged is not fitted to.
  std::vector<std::vector<RowIndex>> held_out;
  bool refit = false;
  BoostingRules rules;
  ParamMap chosen;
  std::vector<Warning> warnings;
};

absl::StatusOr<BoostingPlan> PlanBoosting(const Params& params, const TrainingData& data,
                                          uint64_t seed);

// Adds what "auto" became, and the plan's warnings, to a report that has its iterations.
void ReportChoices(const BoostingPlan& plan, FitReport& report);

}  // namespace fitd
