#include "engine/base/wording.h"
#include "engine/evaluation/diagnosis/unsupervised_verdict.h"
#include "engine/evaluation/metrics/confidence_intervals.h"
#include "engine/evaluation/metrics/reporting.h"
#include "engine/evaluation/tasks/unsupervised.h"

namespace fitd {
namespace {

class AnomalyDetectionEvaluation final : public UnsupervisedEvaluation {
 public:
  absl::StatusOr<std::vector<std::string>> SearchMetrics(const TrainingPlan& plan) const override {
    if (!plan.output_spec.labels.empty()) return std::vector<std::string>{"roc_auc", "pr_auc"};
    return Error(reason::kInvalidRequest,
                 "anomaly detectors cannot be compared without labels; name a column that marks "
                 "known outliers with `spec.targets`");
  }

  void Collect(const FeatureSource& /*features*/, std::span<const double> scores,
               UnsupervisedRows& rows) const override {
    for (size_t at = 1; at < scores.size(); at += 2) rows.anomaly_scores.push_back(scores[at]);
  }

  void AddMetrics(const UnsupervisedRows& rows, v1::Evaluation& out) const override {
    const OutputSpec& spec = rows.pipeline.output_spec;
    const auto flagged = std::ranges::count(rows.groups, 1);
    PutMetric(out, "outlier_fraction",
              static_cast<double>(flagged) / static_cast<double>(rows.count));
    PutMetric(out, "mean_score", Mean::Of(rows.anomaly_scores).value);
    out.set_summary(
        fmt::format("It flags {} of {} as outliers.", flagged, Count(rows.count, "row")));
    if (spec.positive < 0) return;
    SpillVector<double> scores[2];
    double alarms[2] = {};
    for (size_t row = 0; row < rows.ground_truth.classes.size(); ++row) {
      if (rows.ground_truth.classes[row] < 0) continue;
      const size_t kind = rows.ground_truth.classes[row] == spec.positive ? 0 : 1;
      scores[kind].push_back(rows.anomaly_scores[row]);
      alarms[kind] += rows.groups[row];
    }
    const std::string none = "no row is " + Quote(spec.labels[spec.positive]);
    PutMetric(out, "precision", Ratio(alarms[0], alarms[0] + alarms[1]),
              "no labelled row was flagged as an outlier");
    PutMetric(out, "recall", Ratio(alarms[0], static_cast<double>(scores[0].size())), none);
    const RankingScores ranking = ScoreRanking({std::move(scores[0]), std::move(scores[1])});
    PutMetric(out, "roc_auc", ranking.roc_auc, "all labelled rows are of one kind");
    AddRocAucInterval(ranking, out);
    PutMetric(out, "pr_auc", ranking.average_precision, none);
    out.set_positive_label(spec.labels[spec.positive]);
  }

  std::string GroupOf(const UnsupervisedRows& rows, size_t row) const override {
    return OutlierLabel(rows.groups[row]);
  }

  v1::Diagnosis Verdict(const HoldoutFit& fit, const v1::Evaluation& holdout) const override {
    return DiagnoseByMetric(
        fit, holdout,
        {.metric = "roc_auc",
         .baseline_name = "chance",
         .baseline = 0.5,
         .least_useful = 0.6,
         .without_targets = "name a column that marks known outliers with `spec.targets`"});
  }
};

}  // namespace

const TaskEvaluation* NewAnomalyDetectionEvaluation() { return new AnomalyDetectionEvaluation; }

}  // namespace fitd
