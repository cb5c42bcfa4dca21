// How the models of a task are measured, compared and diagnosed. Each task defines that in one file
// of this folder, as it defines its outputs in one of engine/runtime/tasks.
#pragma once

#include "engine/evaluation/assessment.h"
#include "engine/evaluation/model_selection.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd {

// A loss for each row, by which the promotion gate compares two versions. It views them.
class Criterion {
 public:
  virtual ~Criterion() = default;

  virtual std::string metric() const = 0;
  virtual double MetricValue(std::span<const double> losses) const = 0;
  // Of either version's `scores`; or without any, of its baseline.
  virtual SpillVector<double> Losses(const Pipeline& pipeline, const Labels& ground_truth,
                                     std::optional<std::vector<double>> scores) const = 0;
};

class TaskEvaluation {
 public:
  virtual ~TaskEvaluation() = default;

  virtual std::unique_ptr<Assessment> NewAssessment(const Pipeline& pipeline,
                                                    const v1::DecisionOptions& decision) const = 0;

  // The metrics that a search may optimize, the default one first. Fails if there is none.
  virtual absl::StatusOr<std::vector<std::string>> SearchMetrics(
      const TrainingPlan& plan) const = 0;

  // Adds the diagnosis, and what it rests on, to a record that has the holdout's metrics.
  virtual absl::Status AddDiagnosis(const HoldoutFit& fit, const WorkContext& context,
                                    v1::ModelVersion& record) const = 0;

  // For two versions of this task and the same targets. Without an incumbent, the candidate is
  // compared with its baseline. Fails if no loss suits both.
  virtual absl::StatusOr<std::unique_ptr<Criterion>> NewCriterion(const Pipeline& candidate,
                                                                  const Pipeline* incumbent) const;
};

const TaskEvaluation& EvaluationOf(const OutputSpec& spec);

// For EvaluationOf(), which keeps each for good.
const TaskEvaluation* NewClassificationEvaluation();
const TaskEvaluation* NewRegressionEvaluation();
const TaskEvaluation* NewClusteringEvaluation();
const TaskEvaluation* NewProjectionEvaluation();
const TaskEvaluation* NewDensityEvaluation();
const TaskEvaluation* NewAnomalyDetectionEvaluation();
const TaskEvaluation* NewPolicyEvaluation();

}  // namespace fitd
