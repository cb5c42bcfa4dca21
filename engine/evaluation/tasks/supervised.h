// What classification and regression have in common: each row's prediction is compared with its
// target.
#pragma once

#include "engine/evaluation/tasks/task_evaluation.h"

namespace fitd {

// The loss by which two versions are compared, and the version whose quantile it uses.
struct ComparisonLoss {
  RowLoss kind;
  const OutputSpec* quantile_of;
};

class SupervisedEvaluation : public TaskEvaluation {
 public:
  std::unique_ptr<Assessment> NewAssessment(const Pipeline& pipeline,
                                            const v1::DecisionOptions& decision) const final;
  absl::Status AddDiagnosis(const HoldoutFit& fit, const WorkContext& context,
                            v1::ModelVersion& record) const final;
  absl::StatusOr<std::unique_ptr<Criterion>> NewCriterion(const Pipeline& candidate,
                                                          const Pipeline* incumbent) const final;

  // Without `ranks` it may leave out the metrics that need sorting, and those of kRatioLosses.
  virtual void AddMetrics(const ScoredRows& rows, bool ranks, v1::Evaluation& out) const = 0;
  // Adds what holds for the model but not for its baseline, and says what that is.
  virtual void DescribeModel(const OutputSpec& spec, v1::Evaluation& out) const = 0;
  virtual void ChooseMainMetric(const OutputSpec& spec, std::span<const double> baseline,
                                v1::Evaluation& out) const = 0;
  // Adds confidence intervals, curves and a summary. `is_better` says whether the model's training
  // loss is significantly lower than the baseline's.
  virtual void AddDetails(const ScoredRows& rows, std::span<const double> baseline, bool is_better,
                          v1::Evaluation& out) const = 0;
  virtual absl::StatusOr<ComparisonLoss> LossToCompare(const OutputSpec& candidate,
                                                       const OutputSpec& incumbent) const = 0;

 protected:
  static constexpr std::string_view kNoBetter = " These rows do not show it to be better.";
};

// The metrics of a supervised model and of its baseline. `scores` has spec.outputs() values for
// each row of `ground_truth`, and `baseline` one prediction for all of them.
v1::Evaluation Measure(const OutputSpec& spec, const Labels& ground_truth,
                       std::span<const double> scores, std::span<const double> baseline,
                       const v1::DecisionOptions& decision = {}, Depth depth = Depth::kMetrics);

// One of those metrics, at less cost. Empty if it has no value on these rows.
std::optional<double> MeasureOne(const std::string& metric, const ScoredRows& rows);

}  // namespace fitd
