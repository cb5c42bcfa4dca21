#include "engine/evaluation/diagnosis/unsupervised_verdict.h"
#include "engine/evaluation/metrics/reporting.h"
#include "engine/evaluation/tasks/unsupervised.h"

namespace fitd {
namespace {

class ProjectionEvaluation final : public UnsupervisedEvaluation {
 public:
  absl::StatusOr<std::vector<std::string>> SearchMetrics(
      const TrainingPlan& /*plan*/) const override {
    return std::vector<std::string>{"reconstruction_error", "explained_variance"};
  }

  void AddMetrics(const UnsupervisedRows& rows, v1::Evaluation& out) const override {
    AddLoss(rows, "reconstruction_error", 1 / static_cast<double>(rows.count), out);
    PutMetric(out, "explained_variance", AddExplainedVariance(rows, "components", out),
              "every row lies at the training rows' center");
  }

  v1::Diagnosis Verdict(const HoldoutFit& fit, const v1::Evaluation& /*holdout*/) const override {
    return DiagnoseByLosses(fit, {"reconstruction_error"});
  }
};

}  // namespace

const TaskEvaluation* NewProjectionEvaluation() { return new ProjectionEvaluation; }

}  // namespace fitd
