// The one training loop of all networks.
#pragma once

#include "engine/learners/neural/network_model.h"
#include "engine/learners/neural/optimizer.h"

namespace fitd {

struct TrainerPlan {
  OptimizerPlan optimizer;
  double rate;
  bool adapts_rate;  // Whether it falls when progress stalls.
  size_t batch_rows;
  int64_t max_epochs;
  int64_t patience;  // In epochs.
  double tolerance;
  std::vector<RowIndex> validation;  // Ascending. If there are any, the best epoch on them is kept.
};

// Minimizes the weighted mean of the log loss, or of half the squared error of the standardized
// targets, starting from `weights`.
absl::StatusOr<FitResult> TrainNetwork(const std::shared_ptr<const NetworkDesign>& design,
                                       std::vector<float> weights, const TrainingData& data,
                                       const TrainerPlan& plan, const FitContext& context);

}  // namespace fitd
