#pragma once

#include "engine/learners/learner.h"

namespace fitd {

struct LogisticSettings {
  bool penalized;
  double l1_ratio;
  double c;
  int64_t max_iterations;
  double tolerance;
};

// Chooses the solver that suits the penalty, and reports the coefficients with their tests.
absl::StatusOr<FitResult> FitLogistic(const LogisticSettings& settings, const TrainingData& data,
                                      const FitContext& context);

}  // namespace fitd
