#pragma once

#include "engine/learners/adjusted_model.h"
#include "engine/search/automl/entry.h"
#include "engine/search/automl/portfolio.h"
#include "engine/search/objective.h"

namespace fitd {

// Fits a candidate on folds, and makes an entry of it.
class CandidateFitter {
 public:
  struct Setup {
    size_t folds;     // It uses the first so many of the fitter's.
    size_t all_rows;  // That the winner will be fitted on.
    // Whether entries go into an ensemble. They are then adjusted for that, and where the folds
    // cover all rows, the models of those that train in stages are kept.
    bool blends;
  };
  // Given the entry after its first folds: why to drop it, or "".
  using Referee = absl::FunctionRef<std::string(const Entry&)>;

  // It views the fitter.
  CandidateFitter(FoldFitter& fitter, Setup setup, Objective objective);

  size_t folds() const { return setup_.folds; }
  std::span<const RowIndex> fold_rows() const { return fold_rows_; }

  // A learner that trains in stages stops in time, and any other is dropped after `seconds`.
  Entry Fit(const Candidate& candidate, const ResolvedSpec& resolved, double seconds,
            Referee referee, const WorkContext& context);

 private:
  using Fold = std::shared_ptr<FoldFitter::Shared>;

  // Over so many folds, the average of their models stands in for a fit on all rows; or 1.
  size_t averaged_folds() const;
  absl::Status FitInStages(const ResolvedSpec& resolved, double seconds, const WorkContext& context,
                           Entry& entry);
  absl::Status FitToRefit(const Candidate& candidate, const ResolvedSpec& resolved, Referee referee,
                          const WorkContext& context, Entry& entry);
  void ChooseOnPath(const Candidate& candidate, const ResolvedSpec& resolved,
                    std::span<const FoldPredictions> predictions, Entry& entry) const;
  void Keep(const ResolvedSpec& resolved, std::span<const Fold> folds, std::span<FitResult> fits,
            Entry& entry) const;
  void RecordTime(double seconds, size_t folds, Entry& entry) const;
  void Bound(Entry& entry) const;
  void Temper(Entry& entry) const;
  absl::StatusOr<Mean> ScoreOf(const Objective& objective,
                               std::span<const std::vector<double>> scores) const;

  FoldFitter& fitter_;
  const TrainingPlan& plan_;
  const Setup setup_;
  const Objective objective_;
  const std::vector<RowIndex> fold_rows_;
  std::vector<Adjustment> bounds_;  // For each fold, or empty.
};

}  // namespace fitd
