#include "engine/evaluation/assessment.h"

#include "engine/evaluation/tasks/task_evaluation.h"

namespace fitd {

absl::StatusOr<v1::Evaluation> Assess(const TrainingPlan& plan, const Pipeline& pipeline,
                                      std::span<const RowIndex> rows, Depth depth,
                                      std::vector<double>* scores) {
  FITD_ASSIGN_OR_RETURN(std::vector<double> own, pipeline.Score(plan.table, Rows::Ascending(rows)));
  const std::unique_ptr<Assessment> assessment =
      EvaluationOf(pipeline.output_spec).NewAssessment(pipeline, plan.resolved.spec.decision());
  FITD_RETURN_IF_ERROR(
      assessment->Add({plan.table, plan.ground_truth, plan.log, Rows::Ascending(rows)}, own));
  if (scores != nullptr) *scores = std::move(own);
  return assessment->Finish(depth);
}

}  // namespace fitd
