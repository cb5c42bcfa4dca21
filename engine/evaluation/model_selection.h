// What evaluation needs of model selection, which engine/search implements.
#pragma once

#include "engine/evaluation/work_context.h"
#include "engine/learners/adjusted_model.h"
#include "fitd/v1/search.pb.h"

namespace fitd {

// Predictions for rows that the models which made them were not fitted on.
struct OutOfFoldScores {
  std::vector<RowIndex> rows;  // Of the plan's table, fold after fold.
  std::vector<double> scores;
};

// What to fit, and how that was found.
struct Choice {
  struct Part {
    double weight;
    ParamMap hyperparameters;  // How it differs from the spec that was asked for.
    ResolvedSpec resolved;
    bool is_bounded = false;  // By TargetRanges() of its rows.
    double sharpness = 1;     // See Adjustment.
  };
  std::vector<Part> parts;  // The heaviest first. The weights sum to 1.
  std::vector<v1::Trial> trials;
  std::optional<v1::SearchSummary> summary;
  std::vector<Warning> warnings;
  std::optional<OutOfFoldScores> out_of_fold;  // If the search has them at hand.
  std::optional<Calibrator> calibrator;
  std::optional<double> threshold;
};

struct Selected {
  Choice choice;
  FittedPipeline fitted;  // All but its pipeline speaks of the heaviest part.
};

// What else a job has to do within the time limit of AutoML.
struct OtherWork {
  double seconds_spent = 0;
  size_t rows_to_score = 0;
  int fits = 0;  // Of the chosen model, on about as many rows again.
};

// Chooses and fits the model that the plan's spec asks for. `splitting` is for any inner folds. No
// row but `rows` may affect the result.
using ModelSelector = absl::StatusOr<Selected> (*)(const TrainingPlan& plan,
                                                   std::span<const RowIndex> rows,
                                                   const v1::Splitting& splitting,
                                                   const WorkContext& context,
                                                   const OtherWork& other_work);

// A model with the rows that were held out from it, which may be none, and its scores for them.
struct HoldoutFit {
  const TrainingPlan& plan;
  const Selected& model;
  std::span<const RowIndex> held_out;
  std::span<const double> scores;
};

inline constexpr size_t kMaxTrials = 10'000;

// Refuses a search or a decision that no rows could make valid.
absl::Status CheckSelection(const v1::Spec& spec);
// In seconds, if the search has one.
std::optional<double> TimeLimitOf(const v1::Search& search);
// Whether the decision threshold is to be chosen from costs, a precision or a recall.
bool ChoosesThreshold(const v1::Spec& spec);
// Whether fitting the spec compares fits on folds of its own.
bool HasInnerFolds(const v1::Spec& spec);

// Gives a pipeline of the choice's parts its calibrator and threshold.
void ApplyDecision(const Choice& choice, Pipeline& pipeline);

// The lowest and the highest of each numeric target in `rows`, for Adjustment::bounds.
std::vector<double> TargetRanges(const TrainingPlan& plan, std::span<const RowIndex> rows);

// Fits a choice on `rows`. `ready` may have a finished fit for some of the
// parts, which is moved from only if all the others succeed.
absl::StatusOr<FittedPipeline> FitChoice(const TrainingPlan& plan, const Choice& choice,
                                         std::span<const RowIndex> rows, const WorkContext& context,
                                         std::span<FittedPipeline* const> ready = {});

}  // namespace fitd
