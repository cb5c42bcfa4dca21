#pragma once

#include "engine/evaluation/metrics/losses.h"
#include "engine/evaluation/splits/folds.h"
#include "engine/evaluation/work_context.h"
#include "engine/learners/shortcuts.h"

namespace fitd {

// What a spec predicts for the rows that one fold holds out.
struct FoldPredictions {
  std::vector<double> scores;  // For each row: the outputs for each value of the path in turn.
  bool has_probabilities = true;
  int64_t iterations = 0;
  std::vector<Warning> warnings;
  double microseconds_per_row = 0;  // After TimeRows(), and without a path.

  // Those for one of `values` values of the path.
  Predictions At(size_t value, size_t values, size_t outputs) const {
    return {scores.data() + value * outputs, outputs, values * outputs};
  }
};

// Refuses a leave-one-out that needs too many fits.
absl::Status CheckPooledFits(size_t fits);

// The parameter along which one fit serves many values, or "".
std::string_view PathParamOf(const ResolvedSpec& resolved);

// Fits variants of a plan's spec on the same folds, and keeps for each fold what they can share:
// its preprocessing, its encoded rows and its bins. Nothing fitted passes from one fold to another.
//
// Pooled folds count as one here, which holds out every row.
class FoldFitter {
 public:
  // It views the plan.
  FoldFitter(const TrainingPlan& plan, Folds folds);

  const TrainingPlan& plan() const { return plan_; }
  const Folds& folds() const { return folds_; }
  size_t count() const { return folds_.is_pooled() ? 1 : folds_.count(); }
  // Of the rows that a fold holds out, in the table's order.
  const Labels& ground_truth(size_t fold) const { return ground_truths_[fold]; }
  // Those of the first so many folds, one after the other.
  Labels AllLabels(size_t folds) const;
  std::vector<RowIndex> AllRows(size_t folds) const;

  void TimeRows() { times_rows_ = true; }

  // The predictions of the folds from `first` to before `last`. `path` is empty, or ascending
  // values of PathParamOf(resolved).
  absl::StatusOr<std::vector<FoldPredictions>> Predict(const ResolvedSpec& resolved,
                                                       std::span<const double> path, size_t first,
                                                       size_t last, const WorkContext& context);

  // Whether Predict() of all folds is no other than PredictEach() of them, whichever go together.
  bool FitsEachFold(const ResolvedSpec& resolved, std::span<const double> path) const;
  absl::StatusOr<std::vector<FoldPredictions>> PredictEach(const ResolvedSpec& resolved,
                                                           std::span<const double> path,
                                                           std::span<const size_t> folds,
                                                           const WorkContext& context);

  // A fold's rows, encoded for one spec.
  struct Shared {
    std::string key;
    std::vector<RowIndex> held_out;
    std::unique_ptr<PreparedRows> training;
    std::optional<PreprocessedRows> held_out_features;
    SharedWork work;
  };
  // Different folds may be prepared side by side.
  absl::StatusOr<std::shared_ptr<Shared>> Prepare(const ResolvedSpec& resolved, size_t fold);
  // Keeps nothing of the folds from now on, if that would take much of `bytes`.
  void FitIntoMemory(double bytes);
  // The time that a model of a fold takes for one of its held-out rows.
  double MicrosecondsFor(const Shared& fold, const Model& model) const;

 private:
  absl::StatusOr<FoldPredictions> PredictFold(const ResolvedSpec& resolved,
                                              std::span<const double> path, size_t fold,
                                              const WorkContext& context);
  absl::StatusOr<FoldPredictions> PredictPooled(const ResolvedSpec& resolved,
                                                std::span<const double> path,
                                                const WorkContext& context);
  std::vector<FoldPredictions> PredictByShortcut(const ResolvedSpec& resolved,
                                                 std::span<const double> path,
                                                 const WorkContext& context) const;

  const TrainingPlan& plan_;
  Folds folds_;
  bool times_rows_ = false;
  std::vector<Labels> ground_truths_;
  std::vector<std::shared_ptr<Shared>> shared_;  // For each fold; empty if there are too many.
};

}  // namespace fitd
