#pragma once

#include "engine/base/random.h"
#include "engine/evaluation/metrics/losses.h"
#include "engine/runtime/pipeline.h"
#include "engine/training/training_plan.h"

namespace fitd {

// The one measure of error that a diagnosis speaks in: the loss that the model was trained for,
// with the same weights of rows and classes. All rows are the plan's, which it views.
class ErrorScorer {
 public:
  // `output_spec` is that of the model under study.
  ErrorScorer(const TrainingPlan& plan, const OutputSpec& output_spec)
      : ErrorScorer(plan, output_spec, TrainedLoss(output_spec)) {}
  ErrorScorer(const TrainingPlan& plan, OutputSpec output_spec, RowLoss loss)
      : plan_(plan), output_spec_(std::move(output_spec)), loss_(loss) {}

  std::string metric() const { return MetricOf(loss_, output_spec_); }
  bool is_weighted() const { return !plan_.weights.empty() || !output_spec_.class_weights.empty(); }

  // Each is scaled by its row's weight, so that their plain mean is the weighted one.
  SpillVector<double> Losses(std::span<const RowIndex> rows, const Predictions& predictions) const;
  absl::StatusOr<SpillVector<double>> Losses(const Pipeline& pipeline,
                                             std::span<const RowIndex> rows) const;
  // `constant` knows nothing of class weights.
  SpillVector<double> BaselineLosses(std::span<const double> constant,
                                     std::span<const RowIndex> rows) const;
  // After the cells of some inputs have been shuffled among the rows, all in the same way.
  absl::StatusOr<SpillVector<double>> LossesShuffling(std::span<const size_t> inputs,
                                                      const Pipeline& pipeline,
                                                      std::span<const RowIndex> rows,
                                                      Random& random) const;

  // In the metric's units.
  double ErrorOf(std::span<const double> losses) const {
    return MetricValue(loss_, output_spec_, losses);
  }
  absl::StatusOr<double> ErrorOf(const Pipeline& pipeline, std::span<const RowIndex> rows) const;

  bool IsClearlyLower(std::span<const RowIndex> rows, std::span<const double> own,
                      std::span<const double> other) const;

 private:
  SpillVector<double> Losses(std::span<const RowIndex> rows, std::vector<double> scores,
                             const OutputSpec& theirs) const;

  const TrainingPlan& plan_;
  OutputSpec output_spec_;
  RowLoss loss_;
};

// The fraction of the baseline's loss that a model removes.
double SkillOf(std::span<const double> losses, std::span<const double> baseline);

// Less is too little to be of use: Cohen's (1988) bound for a small effect, as a fraction of
// variance.
inline constexpr double kNegligibleSkill = 0.02;

// The most training rows that a diagnosis scores.
inline constexpr size_t kMaxScoredTrainingRows = 2000;

// With fewer, there is no verdict.
inline constexpr size_t kFewestHeldOutRows = 10;

}  // namespace fitd
