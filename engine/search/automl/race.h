#pragma once

#include <set>

#include "engine/search/automl/candidate_fitter.h"
#include "engine/search/automl/leaderboard.h"
#include "engine/search/automl/pacing.h"

namespace fitd {

// Tries candidates on the same folds, on this machine or on several, until the time is up.
class Race {
 public:
  struct Budget {
    double seconds;  // By `watch`, for all that is left to do.
    Stopwatch watch;

    double SecondsLeft() const { return seconds - watch.seconds(); }
  };

  // It views all but the budget.
  Race(const TrainingPlan& plan, CandidateFitter& fitter, Leaderboard& board, Budget budget)
      : plan_(plan), fitter_(fitter), board_(board), budget_(budget) {}

  // Enters the model that is already fitted on all rows, as the one to beat. It must come first.
  // It takes `microseconds` for a row. Returns false if scoring it would take more than `seconds`.
  absl::StatusOr<bool> EnterFitted(const Candidate& candidate, double microseconds, double seconds,
                                   const WorkContext& context);
  // Tries others until the time is up, less what finishing the best ensemble will take.
  absl::Status Run(const WorkContext& context);

 private:
  using Try = absl::FunctionRef<std::optional<Entry>(size_t)>;

  absl::Status RunRound(std::span<const Candidate> candidates, Try fit, const WorkContext& context);
  void Enter(const Candidate& candidate, std::optional<Entry> entry, const WorkContext& context);
  void AddIfNew(Candidate candidate, std::vector<Candidate>& round);
  const Candidate& DrawParent(Random& random) const;
  double SecondsToSpare() const;
  std::optional<Entry> FitInTime(Candidate candidate, const WorkContext& context);
  Entry Fit(const Candidate& candidate, double seconds, const WorkContext& context);

  const TrainingPlan& plan_;
  CandidateFitter& fitter_;
  Leaderboard& board_;
  const Budget budget_;
  std::vector<Candidate> tried_;  // One for each of the board's entries.
  std::set<ParamMap> seen_;
  Pacing pacing_{budget_.seconds};
  double fitted_microseconds_ = 0;
  size_t rounds_ = 0;  // The fitted model has round 0.
  size_t stale_ = 0;   // Entries since the ensemble last got better.
  bool is_out_of_time_ = false;
};

}  // namespace fitd
