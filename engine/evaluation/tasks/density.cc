#include "engine/base/wording.h"
#include "engine/evaluation/diagnosis/unsupervised_verdict.h"
#include "engine/evaluation/metrics/losses.h"
#include "engine/evaluation/tasks/unsupervised.h"

namespace fitd {
namespace {

constexpr char kDensityLoss[] = "negative_log_likelihood";

// A row's last score is its log density.
class DensityCriterion final : public Criterion {
 public:
  std::string metric() const override { return kDensityLoss; }
  double MetricValue(std::span<const double> losses) const override {
    return Mean::Of(losses).value;
  }

  SpillVector<double> Losses(const Pipeline& pipeline, const Labels& /*ground_truth*/,
                             std::optional<std::vector<double>> scores) const override {
    const size_t width = pipeline.output_spec.outputs();
    SpillVector<double> losses;
    for (size_t at = width - 1; scores && at < scores->size(); at += width)
      losses.push_back(-(*scores)[at]);
    return losses;
  }
};

class DensityEvaluation final : public UnsupervisedEvaluation {
 public:
  absl::StatusOr<std::vector<std::string>> SearchMetrics(const TrainingPlan& plan) const override {
    return WithAgreement({"log_likelihood", "silhouette"}, plan);
  }

  void AddMetrics(const UnsupervisedRows& rows, v1::Evaluation& out) const override {
    const double factor = -1 / static_cast<double>(rows.count);
    AddLoss(rows, "log_likelihood", factor, out);
    out.set_baseline_meaning("The baseline takes each feature as normal, and all as independent.");
    out.set_summary(
        fmt::format("The mean log density of {} is {}; independent normal distributions give {}.",
                    Count(rows.count, "row"), Rounded(factor * rows.loss),
                    Rounded(factor * rows.baseline_loss)));
    AddClusterMetrics(rows, out);
  }

  v1::Diagnosis Verdict(const HoldoutFit& fit, const v1::Evaluation& /*holdout*/) const override {
    return DiagnoseByLosses(fit, {.metric = kDensityLoss, .has_true_zero = false});
  }

  absl::StatusOr<std::unique_ptr<Criterion>> NewCriterion(
      const Pipeline& candidate, const Pipeline* incumbent) const override {
    if (incumbent != nullptr && std::ranges::is_permutation(candidate.inputs, incumbent->inputs, {},
                                                            &Field::name, &Field::name))
      return std::make_unique<DensityCriterion>();
    return TaskEvaluation::NewCriterion(candidate, incumbent);
  }
};

}  // namespace

const TaskEvaluation* NewDensityEvaluation() { return new DensityEvaluation; }

}  // namespace fitd
