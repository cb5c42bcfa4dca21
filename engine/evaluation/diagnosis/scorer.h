#pragma once

#include "engine/evaluation/answers.h"
#include "engine/pipeline/pipeline.h"
#include "engine/pipeline/training_plan.h"

namespace fitd {

// The one measure of error that a diagnosis speaks in. It views the plan.
class ErrorScorer {
 public:
  // `outcome` is that of the model under study.
  ErrorScorer(const TrainingPlan& plan, const Outcome& outcome)
      : plan_(plan), loss_(PlainLoss(outcome)) {}

  std::string metric() const;

  std::vector<double> Losses(const Outcome& outcome, std::span<const RowIndex> rows,
                             const Answers& answers) const;
  absl::StatusOr<std::vector<double>> Losses(const Pipeline& pipeline,
                                             std::span<const RowIndex> rows) const;

  // In the metric's units.
  double ErrorOf(std::span<const double> losses) const;
  absl::StatusOr<double> ErrorOf(const Pipeline& pipeline, std::span<const RowIndex> rows) const;

 private:
  const TrainingPlan& plan_;
  RowLoss loss_;
};

// The most training rows that a diagnosis scores.
inline constexpr size_t kMaxScoredTrainingRows = 2000;

// With fewer, there is no verdict.
inline constexpr size_t kFewestHeldOutRows = 10;

}  // namespace fitd
