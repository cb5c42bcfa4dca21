#pragma once

#include "engine/evaluation/model_selection.h"
#include "engine/search/objective.h"

namespace fitd {

// A candidate that ran.
struct Entry {
  std::string learner;
  Explainability explainability = Explainability::kLow;
  ParamMap hyperparameters;                 // For its fit on all rows.
  std::vector<std::vector<double>> scores;  // For each fold that it was fitted on.
  std::optional<Mean> score;                // Set if it may be chosen.
  std::string error;                        // Else why not.
  bool dropped = false;
  double fold_seconds = 0;   // How long one fit took, beside the others that ran with it.
  double lanes = 1;          // How many ran at a time.
  double growth = 1;         // How many times as long its fit on all rows should take.
  double microseconds = 0;   // To score one row.
  bool is_fitted = false;    // Whether its fit on all rows is done. Only the first entry's can be.
  double final_seconds = 0;  // What the rest of the job should take, if it is chosen.
};

// The entries of AutoML, and their best ensemble within the bounds.
class Leaderboard {
 public:
  struct Bounds {
    size_t members;
    double microseconds;
  };

  // Entries are scored on the first `folds` of the fitter, which it views.
  Leaderboard(const FoldFitter& fitter, size_t folds, Objective objective, Bounds bounds)
      : fitter_(fitter), folds_(folds), objective_(std::move(objective)), bounds_(bounds) {}

  const Objective& objective() const { return objective_; }
  std::span<const Entry> entries() const { return entries_; }
  std::span<const double> weights() const { return weights_; }
  bool has_leader() const { return leader_.has_value(); }
  // The ensemble's score. There must be a leader.
  double score() const { return objective_.Loss(LossOf(weights_, folds_)); }
  // Whether the first entry is fitted and within the bounds, and so a result whatever else happens.
  bool has_fitted_entry() const;
  // About how long it takes to fit the ensemble on all rows, and to score it.
  double final_seconds() const { return FinalSeconds(weights_); }
  // The time to keep for that. It leaves room for a few more members, which gain more than a few
  // more trials.
  double SecondsToReserve() const;

  bool IsFastEnough(const Entry& entry) const;
  // Whether, on the folds that it has, it comes near the best entry or would improve the ensemble.
  bool IsPromising(const Entry& entry) const;

  // Returns whether the ensemble got better. It must be possible to finish it in `seconds_left`.
  bool Add(Entry entry, double seconds_left);
  // Chooses the last ensemble.
  void Settle(double seconds_left);
  void ChooseFittedEntry();

  // Fails if no entry may be chosen.
  absl::StatusOr<Choice> Conclude() const;

 private:
  // `extra` takes `fraction` of the ensemble.
  double LossOf(std::span<const double> weights, size_t folds, const Entry* extra = nullptr,
                double fraction = 0) const;
  std::vector<double> ScoresOf(std::span<const double> weights) const;
  double FinalSeconds(std::span<const double> weights) const;
  void ReselectEnsemble(double seconds_left);
  bool BeatsFittedEntry() const;
  v1::Trial Describe(size_t index) const;

  const FoldFitter& fitter_;
  size_t folds_;
  Objective objective_;
  Bounds bounds_;
  std::vector<Entry> entries_;
  std::vector<double> weights_;
  std::optional<size_t> leader_;
};

}  // namespace fitd
