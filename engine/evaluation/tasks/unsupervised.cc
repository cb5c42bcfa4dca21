#include "engine/evaluation/tasks/unsupervised.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/evaluation/metrics/cluster_metrics.h"
#include "engine/evaluation/metrics/reporting.h"
#include "engine/learners/all_learners.h"
#include "engine/learners/blocks.h"
#include "engine/learners/clusters/distance_model.h"
#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

constexpr size_t kProjectedRows = 1000;

// A silhouette takes time in the square of the rows, times their width.
size_t SilhouetteRows(std::span<const FeatureInfo> features) {
  const size_t width = CountDense(features) + (features.back().sparse ? 200 : 0);
  return static_cast<size_t>(
      std::clamp(std::sqrt(1e9 / static_cast<double>(width)), 500.0, 4000.0));
}

class UnsupervisedAssessment final : public Assessment {
 public:
  UnsupervisedAssessment(const UnsupervisedEvaluation& task, const Pipeline& pipeline)
      : task_(task),
        rows_{pipeline, {pipeline.graph.features(), SilhouetteRows(pipeline.graph.features())}} {}

  absl::Status Add(const KnownRows& known, std::span<const double> scores) override {
    const OutputSpec& spec = rows_.pipeline.output_spec;
    const PreprocessedRows features(rows_.pipeline.graph.primary().preprocessor, known.table,
                                    known.rows);
    rows_.sample.Add(features.source());
    rows_.ground_truth.Append(known.ground_truth, known.rows);
    rows_.count += known.rows.size();
    for (size_t at = 0; at < scores.size() && spec.columns[0] == "prediction"; at += spec.outputs())
      rows_.groups.push_back(static_cast<int32_t>(scores[at]));
    task_.Collect(features.source(), scores, rows_);
    return absl::OkStatus();
  }

  v1::Evaluation Finish(Depth depth) const override {
    v1::Evaluation out;
    out.set_rows(rows_.count);
    task_.AddMetrics(rows_, out);
    if (depth == Depth::kFull) {
      *out.mutable_projection() = Project();
    } else {
      out.clear_summary();
    }
    return out;
  }

  // A sample of the rows on their first two principal components.
  v1::Projection Project() const {
    std::vector<RowIndex> all(rows_.sample.numbers().size());
    std::iota(all.begin(), all.end(), 0);
    const std::vector<RowIndex> shown = Thin(all, kProjectedRows);
    const StoredFeatures features =
        StoredFeatures::Copy(rows_.sample.features(), Rows::List(shown));
    const absl::StatusOr<FitResult> axes = CreateLearner("pca", {{"n_components", 2.0}})
                                               .value()
                                               .learner->Fit({features, Task::kProjection, 0}, {});
    v1::Projection out;
    if (!axes.ok()) return out;
    const size_t count = axes->report.explained_variance.size();
    const std::vector<double> places = PredictInBlocks(*axes->model, features, count);
    for (size_t i = 0; i < shown.size(); ++i) {
      out.add_x(places[i * count]);
      out.add_y(count > 1 ? places[i * count + 1] : 0);
      out.add_groups(task_.GroupOf(rows_, rows_.sample.numbers()[shown[i]]));
    }
    out.set_explained_variance(std::reduce(axes->report.explained_variance.begin(),
                                           axes->report.explained_variance.end()));
    return out;
  }

 private:
  const UnsupervisedEvaluation& task_;
  UnsupervisedRows rows_;
};

}  // namespace

std::unique_ptr<Assessment> UnsupervisedEvaluation::NewAssessment(
    const Pipeline& pipeline, const v1::DecisionOptions& /*decision*/) const {
  return std::make_unique<UnsupervisedAssessment>(*this, pipeline);
}

absl::Status UnsupervisedEvaluation::AddDiagnosis(const HoldoutFit& fit,
                                                  const WorkContext& /*context*/,
                                                  v1::ModelVersion& record) const {
  const TrainingPlan& plan = fit.plan;
  const Pipeline& pipeline = fit.model.fitted.pipeline;
  const std::vector<RowIndex> shown = Thin(fit.model.fitted.rows, kProjectedRows);
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scores,
                        pipeline.Score(plan.table, Rows::Ascending(shown)));
  UnsupervisedAssessment assessment(*this, pipeline);
  FITD_RETURN_IF_ERROR(
      assessment.Add({plan.table, plan.ground_truth, plan.log, Rows::Ascending(shown)}, scores));
  *record.mutable_projection() = assessment.Project();
  *record.mutable_diagnosis() = Verdict(fit, record.holdout());
  return absl::OkStatus();
}

void UnsupervisedEvaluation::Collect(const FeatureSource& features,
                                     std::span<const double> /*scores*/,
                                     UnsupervisedRows& rows) const {
  const std::vector<double> losses =
      PredictInBlocks(*rows.pipeline.graph.primary().model, features, AuxiliaryOutput::kLosses);
  for (size_t at = 0; at < losses.size(); at += 2) {
    rows.loss += losses[at];
    rows.baseline_loss += losses[at + 1];
  }
}

std::string UnsupervisedEvaluation::GroupOf(const UnsupervisedRows& rows, size_t row) const {
  if (!rows.groups.empty()) return fmt::format("cluster {}", rows.groups[row]);
  const std::vector<std::string>& labels = rows.pipeline.output_spec.labels;
  const int32_t label = rows.ground_truth.classes.empty() ? -1 : rows.ground_truth.classes[row];
  return label >= 0 && label < std::ssize(labels) ? labels[label] : "";
}

void UnsupervisedEvaluation::AddLoss(const UnsupervisedRows& rows, const char* metric,
                                     double factor, v1::Evaluation& out) {
  PutMetric(out, metric, factor * rows.loss);
  if (std::isfinite(rows.baseline_loss))
    (*out.mutable_baseline())[metric] = factor * rows.baseline_loss;
}

std::optional<double> UnsupervisedEvaluation::AddExplainedVariance(const UnsupervisedRows& rows,
                                                                   std::string_view parts,
                                                                   v1::Evaluation& out) {
  out.set_baseline_meaning("The baseline puts every row at the center of the training rows.");
  if (!(rows.baseline_loss > 0)) return std::nullopt;
  const double explained = 1 - rows.loss / rows.baseline_loss;
  if (std::isfinite(explained)) {
    out.set_summary(fmt::format("Its {} account for {:.1f}% of the variance of {}.", parts,
                                100 * explained, Count(rows.count, "row")));
  }
  return explained;
}

void UnsupervisedEvaluation::AddClusterMetrics(const UnsupervisedRows& rows, v1::Evaluation& out) {
  if (rows.groups.empty()) return;
  const auto* own = dynamic_cast<const DistanceModel*>(rows.pipeline.graph.primary().model.get());
  Points points = Points::Clamped(rows.sample.features());
  if (own != nullptr) points = own->metric().Embed(std::move(points));
  std::vector<int32_t> clusters;
  for (const size_t row : rows.sample.numbers()) clusters.push_back(rows.groups[row]);
  const std::optional<double> silhouette = Silhouette(
      points, own != nullptr ? own->metric().pairing() : Pairing::kSquaredDifference, clusters);
  PutMetric(out, "silhouette", silhouette, "it needs two clusters, and fewer clusters than rows");
  if (silhouette) {
    const std::string_view how = *silhouette > kGoodSilhouette ? "stand well apart"
                                 : *silhouette > kWeakSilhouette
                                     ? "touch one another"
                                     : "are arbitrary divisions of one group";
    *out.mutable_summary() +=
        fmt::format(" With a silhouette of {:.2f}, the clusters {}.", *silhouette, how);
  }
  if (rows.ground_truth.classes.empty()) return;
  const std::optional<Agreement> agreement = Agree(rows.groups, rows.ground_truth.classes);
  constexpr std::string_view kFewLabels = "fewer than two rows have a label";
  PutMetric(out, "adjusted_rand_index",
            agreement ? std::optional(agreement->adjusted_rand_index) : std::nullopt, kFewLabels);
  PutMetric(out, "normalized_mutual_info",
            agreement ? std::optional(agreement->normalized_mutual_information) : std::nullopt,
            kFewLabels);
}

std::vector<std::string> UnsupervisedEvaluation::WithAgreement(std::vector<std::string> names,
                                                               const TrainingPlan& plan) {
  if (!plan.output_spec.labels.empty())
    names.insert(names.end(), {"adjusted_rand_index", "normalized_mutual_info"});
  return names;
}

}  // namespace fitd
