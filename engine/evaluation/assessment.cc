#include "engine/evaluation/assessment.h"

#include "engine/evaluation/full_evaluation.h"
#include "engine/evaluation/unlabelled/policy_assessment.h"
#include "engine/evaluation/unlabelled/unlabelled_assessment.h"

namespace fitd {
namespace {

class SupervisedAssessment final : public Assessment {
 public:
  SupervisedAssessment(const Pipeline& pipeline, v1::DecisionOptions decision)
      : pipeline_(pipeline), decision_(std::move(decision)) {}

  absl::Status Add(const KnownRows& known, std::span<const double> scores) override {
    scores_.insert(scores_.end(), scores.begin(), scores.end());
    ground_truth_.Append(known.ground_truth, known.rows);
    return absl::OkStatus();
  }

  v1::Evaluation Finish(Depth depth) const override {
    return (depth == Depth::kFull ? MeasureFully : Measure)(pipeline_.output_spec, ground_truth_,
                                                            scores_, pipeline_.baseline, decision_);
  }

 private:
  const Pipeline& pipeline_;
  v1::DecisionOptions decision_;
  Labels ground_truth_;
  std::vector<double> scores_;
};

}  // namespace

std::unique_ptr<Assessment> Assessment::For(const Pipeline& pipeline,
                                            const v1::DecisionOptions& decision) {
  if (pipeline.output_spec.task == Task::kPolicy) return AssessPolicy(pipeline);
  if (IsUnsupervised(pipeline.output_spec.task)) return AssessUnsupervised(pipeline);
  return std::make_unique<SupervisedAssessment>(pipeline, decision);
}

absl::StatusOr<v1::Evaluation> Assess(const TrainingPlan& plan, const Pipeline& pipeline,
                                      std::span<const RowIndex> rows, Depth depth,
                                      std::vector<double>* scores) {
  FITD_ASSIGN_OR_RETURN(std::vector<double> own, pipeline.Score(plan.table, Rows::Ascending(rows)));
  const std::unique_ptr<Assessment> assessment =
      Assessment::For(pipeline, plan.resolved.spec.decision());
  FITD_RETURN_IF_ERROR(
      assessment->Add({plan.table, plan.ground_truth, plan.log, Rows::Ascending(rows)}, own));
  if (scores != nullptr) *scores = std::move(own);
  return assessment->Finish(depth);
}

}  // namespace fitd
