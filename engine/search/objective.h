#pragma once

#include "engine/evaluation/cross_validation/fold_fitter.h"
#include "fitd/v1/search.pb.h"

namespace fitd {

// The metric that a search compares its trials by.
class Objective {
 public:
  // An empty name stands for the task's main metric. Refuses a metric that does not suit the plan.
  static absl::StatusOr<Objective> Create(const TrainingPlan& plan, const std::string& name);

  const std::string& name() const { return name_; }
  bool higher_is_better() const { return higher_is_better_; }
  bool needs_probabilities() const {
    return name_ == "log_loss" || name_ == "brier" || name_ == "calibration_error";
  }
  // A score as something to minimize.
  double Loss(double score) const { return higher_is_better_ ? -score : score; }

  // NaN if the metric has no value in the fold.
  double ScoreFold(const FoldFitter& fitter, size_t fold, const Predictions& predictions) const;
  // The same for a task that has no ground truth, and whose metrics need the fitted model.
  absl::StatusOr<double> FitAndScore(const FoldFitter& fitter, size_t fold,
                                     const ResolvedSpec& resolved,
                                     const WorkContext& context) const;
  // Over the folds in which the metric has a value.
  absl::StatusOr<Mean> Average(std::vector<double> scores) const;
  // The average of the first `folds` folds.
  absl::StatusOr<Mean> Score(const FoldFitter& fitter, size_t folds,
                             absl::FunctionRef<Predictions(size_t fold)> predictions_of) const;

  v1::SearchSummary Summarize(size_t folds, double score) const;

 private:
  Objective(std::string name, bool higher_is_better)
      : name_(std::move(name)), higher_is_better_(higher_is_better) {}

  std::string name_;
  bool higher_is_better_;
};

}  // namespace fitd
