#include "engine/evaluation/tasks/task_evaluation.h"

namespace fitd {

absl::StatusOr<std::unique_ptr<Criterion>> TaskEvaluation::NewCriterion(
    const Pipeline& /*candidate*/, const Pipeline* /*incumbent*/) const {
  return Error(reason::kInvalidRequest,
               "only classifiers, regressors, and two densities of the same columns can be "
               "compared row by row");
}

const TaskEvaluation& EvaluationOf(const OutputSpec& spec) {
  static const TaskEvaluation* const evaluations[] = {
      NewClassificationEvaluation(), NewRegressionEvaluation(), NewClusteringEvaluation(),
      NewProjectionEvaluation(),     NewDensityEvaluation(),    NewAnomalyDetectionEvaluation(),
      NewPolicyEvaluation()};
  static_assert(std::size(evaluations) == std::size(kTasks));
  return *evaluations[static_cast<size_t>(spec.task)];
}

}  // namespace fitd
