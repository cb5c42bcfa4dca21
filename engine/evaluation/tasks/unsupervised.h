// What clustering, projection, density estimation and anomaly detection have in common.
#pragma once

#include "engine/evaluation/tasks/feature_sample.h"
#include "engine/evaluation/tasks/task_evaluation.h"

namespace fitd {

// What is kept of the rows that an unsupervised model has scored.
struct UnsupervisedRows {
  const Pipeline& pipeline;
  FeatureSample sample;
  Labels ground_truth;
  size_t count = 0;
  std::vector<int32_t> groups;  // Each row's cluster or outlier flag, if the model predicts one.
  std::vector<double> anomaly_scores;
  double loss = 0;  // The sums of AuxiliaryOutput::kLosses.
  double baseline_loss = 0;
};

class UnsupervisedEvaluation : public TaskEvaluation {
 public:
  std::unique_ptr<Assessment> NewAssessment(const Pipeline& pipeline,
                                            const v1::DecisionOptions& decision) const final;
  absl::Status AddDiagnosis(const HoldoutFit& fit, const WorkContext& context,
                            v1::ModelVersion& record) const final;

  // Keeps what AddMetrics() needs of one batch. By default that is its losses.
  virtual void Collect(const FeatureSource& features, std::span<const double> scores,
                       UnsupervisedRows& rows) const;
  virtual void AddMetrics(const UnsupervisedRows& rows, v1::Evaluation& out) const = 0;
  // What a row is colored by in a plot. By default that is its cluster, or else its label.
  virtual std::string GroupOf(const UnsupervisedRows& rows, size_t row) const;
  virtual v1::Diagnosis Verdict(const HoldoutFit& fit, const v1::Evaluation& holdout) const = 0;

 protected:
  // Records `factor` times the summed losses of the model and of its baseline.
  static void AddLoss(const UnsupervisedRows& rows, const char* metric, double factor,
                      v1::Evaluation& out);
  // For a loss that is a squared distance: describes the baseline, says how much of the variance
  // the model's `parts` account for, and returns that fraction.
  static std::optional<double> AddExplainedVariance(const UnsupervisedRows& rows,
                                                    std::string_view parts, v1::Evaluation& out);
  // The silhouette, and with labels the agreement with them.
  static void AddClusterMetrics(const UnsupervisedRows& rows, v1::Evaluation& out);
  // `names`, and with labels the metrics of agreement.
  static std::vector<std::string> WithAgreement(std::vector<std::string> names,
                                                const TrainingPlan& plan);
};

}  // namespace fitd
