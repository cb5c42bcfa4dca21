// The training of all networks.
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
  double variance_power = 1;  // Of the deviance that a design with a log link is trained for.
};

// Runs epochs.
class Trainer {
 public:
  // It views all but `weights` and `context`.
  static std::unique_ptr<Trainer> Create(const NetworkDesign& design, std::vector<float> weights,
                                         const TrainingData& data, const TrainerPlan& plan,
                                         const FitContext& context);
  virtual ~Trainer() = default;

  // Those that the latest epoch yielded.
  virtual const std::vector<float>& weights() const = 0;
  // Both return the mean loss. rate() and progress() take the fraction of the epoch that is done.
  virtual double RunEpoch(absl::FunctionRef<double(double)> rate,
                          absl::FunctionRef<void(double)> progress) = 0;
  virtual double Validate() = 0;
};

// Whether none is so large that training must have diverged.
bool AreSound(std::span<const float> weights);

// Minimizes the weighted mean of the log loss, or of half the squared error of the standardized
// targets, starting from `weights`.
absl::StatusOr<FitResult> TrainNetwork(const std::shared_ptr<const NetworkDesign>& design,
                                       std::vector<float> weights, const TrainingData& data,
                                       const TrainerPlan& plan, const FitContext& context);

}  // namespace fitd
