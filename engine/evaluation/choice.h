#pragma once

#include "engine/evaluation/work.h"
#include "fitd/v1/search.pb.h"

namespace fitd {

// Predictions for rows that the models which made them were not fitted on.
struct OutOfFoldScores {
  Labels ground_truth;
  std::vector<double> scores;
};

// What to fit, and how that was found.
struct Choice {
  struct Part {
    double weight;
    ParamMap hyperparameters;  // How it differs from the spec that was asked for.
    ResolvedSpec resolved;
  };
  std::vector<Part> parts;  // The heaviest first. The weights sum to 1.
  std::vector<v1::Trial> trials;
  std::optional<v1::SearchSummary> summary;
  std::vector<Warning> warnings;
  std::optional<OutOfFoldScores> out_of_fold;  // If the search has them at hand.
};

struct Selected {
  Choice choice;
  FittedPipeline fitted;  // All but its pipeline speaks of the heaviest part.
};

// What else a job has to do within the time limit of "auto".
struct OtherWork {
  double seconds_spent = 0;
  size_t rows_to_score = 0;
  int fits = 0;  // Of the chosen model, on about as many rows again.
};

// Fits a choice on `rows`, without a threshold. `ready` may have a finished fit for some of the
// parts, which is moved from only if all the others succeed.
absl::StatusOr<FittedPipeline> FitChoice(const TrainingPlan& plan, const Choice& choice,
                                         std::span<const RowIndex> rows, const WorkContext& context,
                                         std::span<FittedPipeline* const> ready = {});

}  // namespace fitd
