// Scores the trials of a search on their folds, on this machine or on several.
#pragma once

#include "engine/search/objective.h"

namespace fitd {

// Trials that one fit for each fold serves.
struct Batch {
  std::vector<size_t> trials;
  std::vector<double> path;  // Empty, or a value for each.
  ParamMap hyperparameters;  // Those of the last.
};

// How a batch did on some folds.
struct BatchScores {
  // Adds the following folds.
  void Append(const BatchScores& later);

  absl::Status failure;
  bool has_probabilities = true;
  // For each fold, a value for each trial. The first is empty if the metric needs probabilities and
  // there are none, and the second without a fallback.
  std::vector<double> by_metric;
  std::vector<double> by_fallback;
  double seconds = 0;
};

class TrialScorer {
 public:
  TrialScorer(FoldFitter& fitter, Objective metric, std::optional<Objective> fallback)
      : fitter_(fitter), metric_(std::move(metric)), fallback_(std::move(fallback)) {}

  // On all folds.
  BatchScores Score(const Batch& batch, const WorkContext& context);

  // The same for each batch, with a task distributor. `accept` gets them in order, and
  // `next_context` gives the context of this machine's next work.
  absl::Status ScoreTogether(std::span<const Batch> batches, TaskDistributor& distributor,
                             absl::FunctionRef<WorkContext()> next_context,
                             absl::FunctionRef<void(const Batch&, const BatchScores&)> accept);

 private:
  ResolvedSpec Resolve(const Batch& batch) const;
  // One for each of `folds`. If one fails, all do.
  std::vector<BatchScores> ScoreFolds(const Batch& batch, std::span<const size_t> folds,
                                      const WorkContext& context);
  absl::Status ScorePredictions(const Batch& batch, std::span<const size_t> folds,
                                const WorkContext& context, std::span<BatchScores> scores);

  FoldFitter& fitter_;
  const Objective metric_;
  const std::optional<Objective> fallback_;
};

}  // namespace fitd
