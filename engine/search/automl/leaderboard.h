#pragma once

#include "engine/evaluation/model_selection.h"
#include "engine/search/automl/entry.h"
#include "engine/search/objective.h"

namespace fitd {

// The entries of AutoML, and their best ensemble within the bounds.
class Leaderboard {
 public:
  struct Bounds {
    size_t members;
    double microseconds;  // That the spec asks for; no model may pass it.
    bool keeps_small;     // Whether an ensemble must stay quick to serve and to load even so.
  };

  // Entries are scored on the first `folds` of the fitter, which it views.
  Leaderboard(const FoldFitter& fitter, size_t folds, Objective objective, Bounds bounds,
              const OtherWork& other_work)
      : fitter_(fitter),
        folds_(folds),
        objective_(std::move(objective)),
        bounds_(bounds),
        other_work_(other_work) {}

  const Objective& objective() const { return objective_; }
  std::span<const Entry> entries() const { return entries_; }
  // Until Settle(), these follow from the entries' scores alone, and ignore the bounds.
  std::span<const double> weights() const { return weights_; }
  bool has_leader() const { return leader_.has_value(); }
  // The ensemble's score. There must be a leader.
  double score() const { return objective_.Loss(LossOf(mixed_)); }
  // Whether the first entry is fitted and within the bounds, and so a result whatever else happens.
  bool has_fitted_entry() const;
  // The time to keep for choosing the ensemble, fitting it on all rows and scoring it. That is more
  // than `usual` only if the best entry alone needs it.
  double SecondsToReserve(double usual) const;

  bool IsFastEnough(const Entry& entry) const;
  // Whether, on the folds that it has, it comes near the best entry or would improve the ensemble.
  bool IsPromising(const Entry& entry) const;
  // Whether the learner has been scored twice, and never promised anything.
  bool HasLeftBehind(std::string_view learner) const;

  // Returns whether the ensemble got better.
  bool Add(Entry entry);
  // Chooses the last ensemble. It must be possible to finish it in `seconds_left`.
  void Settle(double seconds_left);
  void ChooseFittedEntry();
  // The entries that have a weight, the heaviest first.
  std::vector<size_t> Members() const;
  // Gives the context the entries so far, if it wants them and one has a score.
  void Show(const WorkContext& context) const;
  // Fails if no entry may be chosen.
  absl::StatusOr<Choice> Conclude() const;

 private:
  // `scores` are those of the first folds, one after the other.
  double LossOf(std::span<const double> scores) const;
  std::vector<double> MixedWith(std::span<const double> scores, double fraction) const;
  double FinalSeconds(std::span<const double> weights) const;
  bool Allows(std::span<const double> weights, double seconds_left) const;
  bool BeatsFittedEntry() const;
  v1::Trial Describe(size_t index) const;

  const FoldFitter& fitter_;
  size_t folds_;
  Objective objective_;
  Bounds bounds_;
  OtherWork other_work_;
  std::vector<Entry> entries_;
  // Of each entry that may yet be chosen, fold after fold; else empty.
  std::vector<std::vector<double>> scores_;
  std::vector<double> weights_;
  std::vector<double> mixed_;  // The ensemble's scores.
  std::optional<size_t> leader_;
  double loss_seconds_ = 0;  // What scoring one ensemble takes.
};

}  // namespace fitd
