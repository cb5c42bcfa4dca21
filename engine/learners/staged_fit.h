// Training that its caller stops. Fits on several folds can so advance together, and all end at the
// one stage that is best for their held-out rows as a whole.
#pragma once

#include "engine/learners/learner.h"

namespace fitd {

class StagedFit {
 public:
  virtual ~StagedFit() = default;

  // Trains for one more stage, and returns the outputs for the held-out rows, row after row. Every
  // fit with the same parameters has the same stages.
  virtual absl::StatusOr<std::vector<double>> Advance() = 0;
  // How many times as long as the last stage the next one takes; 0 if there is none.
  virtual double NextStageRatio() const = 0;
  // So many stages in a row without improvement mean that no later one will bring any.
  virtual int64_t patience() const = 0;

  // Makes the latest stage the one that Finish() gives.
  virtual void KeepLatest() = 0;
  // With the parameters in its report's `chosen`, Learner::Fit() trains for as long.
  virtual absl::StatusOr<FitResult> Finish() && = 0;
};

// A Learner may also be this.
class StagedLearner {
 public:
  virtual ~StagedLearner() = default;

  // Holds out none of `data`. The result views what `data` views, and `held_out`, whose targets it
  // never sees.
  virtual absl::StatusOr<std::unique_ptr<StagedFit>> Start(const TrainingData& data,
                                                           const FitContext& context,
                                                           const FeatureSource& held_out) const = 0;
};

}  // namespace fitd
