#include "engine/evaluation/diagnosis/unsupervised_verdict.h"
#include "engine/evaluation/metrics/cluster_metrics.h"
#include "engine/evaluation/tasks/unsupervised.h"

namespace fitd {
namespace {

class ClusteringEvaluation final : public UnsupervisedEvaluation {
 public:
  absl::StatusOr<std::vector<std::string>> SearchMetrics(const TrainingPlan& plan) const override {
    return WithAgreement({"silhouette", "inertia"}, plan);
  }

  void AddMetrics(const UnsupervisedRows& rows, v1::Evaluation& out) const override {
    AddLoss(rows, "inertia", 1, out);
    AddExplainedVariance(rows, "clusters", out);
    AddClusterMetrics(rows, out);
  }

  v1::Diagnosis Verdict(const HoldoutFit& fit, const v1::Evaluation& holdout) const override {
    LossTest test{"mean_cost"};
    // Any division lowers the cost, whether or not there are clusters.
    const auto silhouette = holdout.metrics().find("silhouette");
    if (silhouette != holdout.metrics().end() && silhouette->second <= kWeakSilhouette) {
      test.weakness = fmt::format("It has found no distinct clusters, with a silhouette of {:.2f}",
                                  silhouette->second);
      test.remedy = "try other values of n_clusters, or leave out columns that say little";
    }
    return DiagnoseByLosses(fit, test);
  }
};

}  // namespace

const TaskEvaluation* NewClusteringEvaluation() { return new ClusteringEvaluation; }

}  // namespace fitd
