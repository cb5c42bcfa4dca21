#include "engine/evaluation/unlabelled/unlabelled_assessment.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/evaluation/intervals.h"
#include "engine/evaluation/metrics.h"
#include "engine/evaluation/ranking.h"
#include "engine/evaluation/unlabelled/cluster_measures.h"
#include "engine/evaluation/unlabelled/feature_sample.h"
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
  explicit UnsupervisedAssessment(const Pipeline& pipeline)
      : output_spec_(pipeline.output_spec),
        member_(pipeline.members.front()),
        sample_(member_.features(), SilhouetteRows(member_.features())) {}

  absl::Status Add(const KnownRows& known, std::span<const double> scores) override {
    const MemberRows seen(member_, known.table, known.rows);
    sample_.Add(seen.source());
    ground_truth_.Append(known.ground_truth, known.rows);
    rows_ += known.rows.size();
    for (size_t at = 0; at < scores.size() && output_spec_.columns[0] == "prediction";
         at += output_spec_.outputs()) {
      predictions_.push_back(static_cast<int32_t>(scores[at]));
      if (output_spec_.task == Task::kOutliers) anomaly_scores_.push_back(scores[at + 1]);
    }
    if (output_spec_.task == Task::kOutliers) return absl::OkStatus();
    const std::vector<double> losses =
        PredictInBlocks(*member_.model, seen.source(), AuxiliaryOutput::kLosses);
    for (size_t at = 0; at < losses.size(); at += 2) {
      loss_ += losses[at];
      baseline_loss_ += losses[at + 1];
    }
    return absl::OkStatus();
  }

  v1::Evaluation Finish(Depth depth) const override {
    v1::Evaluation out;
    out.set_rows(rows_);
    if (output_spec_.task == Task::kOutliers) {
      MeasureOutliers(out);
    } else {
      MeasureLosses(out);
      if (!predictions_.empty()) MeasureClusters(out);
    }
    if (depth == Depth::kFull) {
      *out.mutable_projection() = Project();
    } else {
      out.clear_summary();
    }
    return out;
  }

  v1::Projection Project() const {
    std::vector<RowIndex> all(sample_.numbers().size());
    std::iota(all.begin(), all.end(), 0);
    const std::vector<RowIndex> shown = Thin(all, kProjectedRows);
    const StoredFeatures features = StoredFeatures::Copy(sample_.features(), Rows::List(shown));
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
      out.add_groups(GroupOf(sample_.numbers()[shown[i]]));
    }
    out.set_explained_variance(std::reduce(axes->report.explained_variance.begin(),
                                           axes->report.explained_variance.end()));
    return out;
  }

 private:
  std::string GroupOf(size_t row) const {
    if (output_spec_.task == Task::kOutliers) return VerdictName(predictions_[row]);
    if (!predictions_.empty()) return fmt::format("cluster {}", predictions_[row]);
    const int32_t label = ground_truth_.classes.empty() ? -1 : ground_truth_.classes[row];
    return label >= 0 && label < std::ssize(output_spec_.labels) ? output_spec_.labels[label] : "";
  }

  void MeasureLosses(v1::Evaluation& out) const {
    const auto put = [&](const char* name, double factor) {
      PutMetric(out, name, factor * loss_);
      if (std::isfinite(baseline_loss_)) (*out.mutable_baseline())[name] = factor * baseline_loss_;
    };
    const double fraction = 1 / static_cast<double>(rows_);
    const std::string rows = Count(rows_, "row");
    if (output_spec_.task == Task::kDensity) {
      put("log_likelihood", -fraction);
      out.set_baseline_meaning(
          "The baseline takes each feature as normal, and all as independent.");
      out.set_summary(
          fmt::format("The mean log density of {} is {}; independent bell curves give {}.", rows,
                      Rounded(-fraction * loss_), Rounded(-fraction * baseline_loss_)));
      return;
    }
    const bool clusters = output_spec_.task == Task::kClustering;
    put(clusters ? "inertia" : "reconstruction_error", clusters ? 1 : fraction);
    out.set_baseline_meaning("The baseline puts every row at the center of the training rows.");
    const std::optional<double> explained =
        baseline_loss_ > 0 ? std::optional(1 - loss_ / baseline_loss_) : std::nullopt;
    if (!clusters)
      PutMetric(out, "explained_variance", explained,
                "every row lies at the training rows' center");
    if (!explained || !std::isfinite(*explained)) return;
    out.set_summary(fmt::format("Its {} account for {:.1f}% of the spread of {}.",
                                clusters ? "clusters" : "components", 100 * *explained, rows));
  }

  void MeasureClusters(v1::Evaluation& out) const {
    const auto* own = dynamic_cast<const DistanceModel*>(member_.model.get());
    Points points = Points::Clamped(sample_.features());
    if (own != nullptr) points = own->metric().Embed(std::move(points));
    std::vector<int32_t> clusters;
    for (const size_t row : sample_.numbers()) clusters.push_back(predictions_[row]);
    const std::optional<double> silhouette = Silhouette(
        points, own != nullptr ? own->metric().pairing() : Pairing::kSquaredDifference, clusters);
    PutMetric(out, "silhouette", silhouette, "it needs two clusters, and fewer clusters than rows");
    if (silhouette) {
      const std::string_view how = *silhouette > kGoodSilhouette   ? "stand well apart"
                                   : *silhouette > kWeakSilhouette ? "touch one another"
                                                                   : "are cuts through one cloud";
      *out.mutable_summary() +=
          fmt::format(" With a silhouette of {:.2f}, the clusters {}.", *silhouette, how);
    }
    if (ground_truth_.classes.empty()) return;
    const std::optional<Agreement> agreement = Agree(predictions_, ground_truth_.classes);
    constexpr std::string_view kFewLabels = "fewer than two rows have a label";
    PutMetric(out, "adjusted_rand_index",
              agreement ? std::optional(agreement->adjusted_rand_index) : std::nullopt, kFewLabels);
    PutMetric(out, "normalized_mutual_info",
              agreement ? std::optional(agreement->normalized_mutual_information) : std::nullopt,
              kFewLabels);
  }

  void MeasureOutliers(v1::Evaluation& out) const {
    const auto flagged = std::ranges::count(predictions_, 1);
    PutMetric(out, "outlier_fraction", static_cast<double>(flagged) / static_cast<double>(rows_));
    PutMetric(out, "mean_score", Mean::Of(anomaly_scores_).value);
    out.set_summary(fmt::format("It takes {} of {} for outliers.", flagged, Count(rows_, "row")));
    if (output_spec_.positive < 0) return;
    std::vector<double> scores[2];
    double alarms[2] = {};
    for (size_t row = 0; row < ground_truth_.classes.size(); ++row) {
      if (ground_truth_.classes[row] < 0) continue;
      const size_t kind = ground_truth_.classes[row] == output_spec_.positive ? 0 : 1;
      scores[kind].push_back(anomaly_scores_[row]);
      alarms[kind] += predictions_[row];
    }
    const auto ratio = [](double part, double whole) {
      return whole > 0 ? std::optional(part / whole) : std::nullopt;
    };
    const std::string none = "no row is " + Quote(output_spec_.labels[output_spec_.positive]);
    PutMetric(out, "precision", ratio(alarms[0], alarms[0] + alarms[1]),
              "no labelled row was taken for an outlier");
    PutMetric(out, "recall", ratio(alarms[0], static_cast<double>(scores[0].size())), none);
    const RankingScores ranking = ScoreRanking({std::move(scores[0]), std::move(scores[1])});
    PutMetric(out, "roc_auc", ranking.roc_auc, "all labelled rows are of one kind");
    AddRocAucInterval(ranking, out);
    PutMetric(out, "pr_auc", ranking.average_precision, none);
    out.set_positive_label(output_spec_.labels[output_spec_.positive]);
  }

  const OutputSpec& output_spec_;
  const Pipeline::Member& member_;
  FeatureSample sample_;
  Labels ground_truth_;
  size_t rows_ = 0;
  std::vector<int32_t> predictions_;
  std::vector<double> anomaly_scores_;
  double loss_ = 0;
  double baseline_loss_ = 0;
};

}  // namespace

std::unique_ptr<Assessment> AssessUnsupervised(const Pipeline& pipeline) {
  return std::make_unique<UnsupervisedAssessment>(pipeline);
}

absl::StatusOr<v1::Projection> ProjectRows(const TrainingPlan& plan, const Pipeline& pipeline,
                                           std::span<const RowIndex> rows) {
  const std::vector<RowIndex> shown = Thin(rows, kProjectedRows);
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scores,
                        pipeline.Score(plan.table, Rows::Ascending(shown)));
  UnsupervisedAssessment assessment(pipeline);
  FITD_RETURN_IF_ERROR(
      assessment.Add({plan.table, plan.ground_truth, plan.log, Rows::Ascending(shown)}, scores));
  return assessment.Project();
}

}  // namespace fitd
