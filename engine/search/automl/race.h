#pragma once

#include <set>

#include "engine/search/automl/leaderboard.h"
#include "engine/search/automl/portfolio.h"

namespace fitd {

// Tries candidates on the same folds, and gives up those that fall behind or take too long.
class Race {
 public:
  struct Budget {
    double seconds;  // By `watch`, for all that is left to do.
    Stopwatch watch;
    size_t all_rows;  // That the winner will be fitted on.
    OtherWork other_work;

    double SecondsLeft() const { return seconds - watch.seconds(); }
  };

  // Candidates run on the first `folds` of the fitter. It views that and the board.
  Race(FoldFitter& fitter, size_t folds, Leaderboard& board, Budget budget)
      : fitter_(fitter),
        plan_(fitter.plan()),
        folds_(folds),
        board_(board),
        budget_(budget),
        fold_rows_(fitter.folds().Split(folds - 1).train) {}

  // Enters the model that is already fitted on all rows, as the one to beat. It must come first.
  // Returns false if scoring it would take more than `seconds`.
  bool EnterFitted(Candidate candidate, double seconds, const WorkContext& context);

  // Tries others until the time is up, less what fitting the best ensemble will take.
  void Run(const WorkContext& context);

 private:
  double SecondsToSpare() const;
  bool MayGoOn() const;
  const Candidate& DrawParent(Random& random) const;
  bool Try(Candidate candidate, const WorkContext& context);
  bool ScoreWithin(double seconds, const Candidate& candidate, const ResolvedSpec& resolved,
                   const WorkContext& context, Entry& entry);
  bool Enter(Candidate candidate, Entry entry);
  absl::Status Fit(const Candidate& candidate, const ResolvedSpec& resolved,
                   const WorkContext& context, Entry& entry);
  void Settle(const Candidate& candidate, const ResolvedSpec& resolved,
              std::span<const FoldPredictions> predictions, Entry& entry) const;

  FoldFitter& fitter_;
  const TrainingPlan& plan_;
  const size_t folds_;
  Leaderboard& board_;
  const Budget budget_;
  const std::vector<RowIndex> fold_rows_;
  std::vector<Candidate> tried_;  // One for each of the board's entries.
  std::set<ParamMap> seen_;
  Pacing pacing_{budget_.seconds};
};

}  // namespace fitd
