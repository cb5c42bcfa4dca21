// Batch, minibatch and one-row gradient descent on linear scores.
#pragma once

#include "engine/learners/linear/row_losses.h"

namespace fitd {

enum class StepRule { kAdaGrad, kConstant, kInverseScaling, kAdaptive };

struct DescentPlan {
  LinearLoss loss;
  double l1;
  double l2;
  StepRule rule;
  double first_step;
  double power;  // Of kInverseScaling.
  size_t batch_rows;
  int64_t max_epochs;
  double tolerance;
  int64_t patience;
  bool shuffle;
};

// Minimizes the weighted mean loss + l1 * sum |slope| + l2 * sum slope^2 / 2. Classes are scored by
// a softmax under the log loss, and else each against the rest, as +1 and -1.
absl::StatusOr<FitResult> Descend(const TrainingData& data, const DescentPlan& plan,
                                  const FitContext& context);

}  // namespace fitd
