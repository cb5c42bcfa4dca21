#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/learners/clusters/distance_model.h"
#include "engine/learners/clusters/lloyd.h"
#include "engine/learners/convergence.h"
#include "engine/learners/feature_table.h"
#include "engine/learners/param_rules.h"

namespace fitd {
namespace {

constexpr double kMaxClusters = 100'000;

class CentersModel final : public DistanceModel {
 public:
  // The last of `centers` is that of all rows.
  CentersModel(Metric metric, Matrix centers, size_t dense)
      : metric_(std::move(metric)),
        centers_(std::move(centers)),
        dense_(dense),
        squares_(SquaredLengths(centers_, dense)) {}

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape) {
    FITD_ASSIGN_OR_RETURN(Metric metric, Metric::Load(in, shape.features));
    FITD_ASSIGN_OR_RETURN(const uint32_t clusters, in.GetScalar<uint32_t>("clusters"));
    if (clusters == 0 || clusters > kMaxClusters) return in.Damaged("clusters", "is out of range");
    const size_t dims = shape.features.size();
    FITD_ASSIGN_OR_RETURN(std::vector<double> centers,
                          in.GetFinite("centers", dims * (clusters + 1)));
    return std::make_unique<CentersModel>(std::move(metric),
                                          Matrix(dims, clusters + 1, std::move(centers)),
                                          CountDense(shape.features));
  }

  const Metric& metric() const override { return metric_; }
  std::vector<std::string> OutputColumns() const override { return {"prediction", "distance"}; }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    const Points points = metric_.Embed(Points::Of(rows, dense_));
    for (size_t row = 0; row < rows.rows; ++row) {
      const auto [cost, cluster] = Nearest(points[row]);
      out[2 * row] = static_cast<double>(cluster);
      out[2 * row + 1] = metric_.pairing() == Pairing::kSquaredDifference ? std::sqrt(cost) : cost;
    }
  }

  std::vector<std::string> AuxiliaryColumns(AuxiliaryOutput auxiliary) const override {
    if (auxiliary != AuxiliaryOutput::kLosses) return {};
    return {"cost", "baseline_cost"};
  }

  void PredictAuxiliary(AuxiliaryOutput /*detail*/, const FeatureBlock& rows,
                        std::span<double> out) const override {
    const Points points = metric_.Embed(Points::Of(rows, dense_));
    for (size_t row = 0; row < rows.rows; ++row) {
      out[2 * row] = Nearest(points[row]).first;
      out[2 * row + 1] = CostAt(points[row], clusters());
    }
  }

  void Save(ArchiveWriter out) const override {
    metric_.Save(out);
    out.PutScalar<uint32_t>("clusters", clusters());
    out.Borrow("centers", std::span(centers_.data(), centers_.rows() * centers_.columns()));
  }

 private:
  size_t clusters() const { return centers_.columns() - 1; }
  double CostAt(const Point& point, size_t k) const {
    return CostOf(metric_.pairing(), point, centers_.column(k), squares_[k]);
  }

  std::pair<double, size_t> Nearest(const Point& point) const {
    std::pair<double, size_t> best(HUGE_VAL, 0);
    for (size_t k = 0; k < clusters(); ++k) best = std::min(best, {CostAt(point, k), k});
    return best;
  }

  Metric metric_;
  Matrix centers_;
  size_t dense_;
  std::vector<double> squares_;
};

void Describe(const ClusterRows& rows, const Clustering& found, FitReport& report) {
  const size_t clusters = found.centers.columns();
  LearnedTable sizes{"Clusters",
                     {{"cluster"},
                      {"rows", std::vector<double>(clusters)},
                      {"inertia", std::vector<double>(clusters)}}};
  for (size_t row = 0; row < found.labels.size(); ++row) {
    ++sizes.columns[1].numbers[found.labels[row]];
    sizes.columns[2].numbers[found.labels[row]] +=
        rows.weight_unit() * rows.WeightOf(row) * found.costs[row];
  }
  for (size_t k = 0; k < clusters; ++k) sizes.columns[0].numbers.push_back(static_cast<double>(k));
  if (clusters > kMaxReportLines)
    sizes.title += fmt::format(" (the first {} of {})", kMaxReportLines, clusters);
  for (LearnedTable::Column& column : sizes.columns)
    column.numbers.resize(std::min(clusters, kMaxReportLines));
  report.learned.push_back(std::move(sizes));

  // A feature of weight 0 has left no trace in the centers, so it shows its column's center.
  Matrix centers = found.centers;
  for (size_t k = 0; k < clusters; ++k) {
    for (size_t j = 0; j < centers.rows(); ++j) {
      if (const double factor = rows.metric().FactorOf(j); factor > 0) centers(j, k) /= factor;
    }
  }
  const std::span<const FeatureInfo> features = rows.data().features.features();
  report.learned.push_back(
      FeatureTable("Centers", features, InOwnUnits(std::move(centers), features), "cluster_", 0));
  if (const double inertia = found.inertia * rows.weight_unit(); std::isfinite(inertia))
    report.statistics.emplace_back("inertia", inertia);
}

class KMeans final : public Learner {
 public:
  explicit KMeans(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override { return {.sparse = !is_manhattan()}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    const double clusters = std::min(params_.Number("n_clusters"), static_cast<double>(rows));
    return 20 * static_cast<double>(rows) +
           4 * sizeof(double) * clusters * static_cast<double>(shape.features.size());
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const std::span<const FeatureInfo> features = data.features.features();
    const Metric metric(is_manhattan() ? Metric::Kind::kManhattan : Metric::Kind::kEuclidean,
                        features);
    FITD_ASSIGN_OR_RETURN(const auto rows, ClusterRows::Create(data, metric, context.memory_bytes));
    FitReport report;
    const auto asked = static_cast<size_t>(params_.Integer("n_clusters"));
    const auto work =
        static_cast<double>(data.rows() * asked * std::min<size_t>(features.size(), 200));
    const size_t restarts = Chooser(params_, report.chosen)
                                .Integer("n_init", std::clamp(std::floor(2e8 / work), 1.0, 10.0));
    const Clustering found = FindClusters(
        *rows, {asked, restarts, params_.Integer("max_iter"), params_.Number("tol")}, context);

    const size_t clusters = found.centers.columns();
    if (clusters < asked) {
      report.warnings.push_back(
          {"FEWER_CLUSTERS",
           fmt::format("the rows are distinct enough for only {}, not n_clusters={}",
                       Count(clusters, "cluster"), asked)});
    }
    ReportConvergence(found.converged, found.rounds, "raise max_iter or tol", report);
    Describe(*rows, found, report);
    std::vector<double> centers(found.centers.data(),
                                found.centers.data() + features.size() * clusters);
    centers.insert(centers.end(), found.overall_center.begin(), found.overall_center.end());
    return FitResult{std::make_unique<CentersModel>(
                         metric, Matrix(features.size(), clusters + 1, std::move(centers)),
                         CountDense(features)),
                     std::move(report)};
  }

 private:
  bool is_manhattan() const { return params_.Choice("metric") == "manhattan"; }

  Params params_;
};

}  // namespace

LearnerSpec KMeansSpec() {
  using enum ParamType;
  return {
      .name = "kmeans",
      .summary = "Unsupervised clustering: divides the rows into clusters, each around a center.",
      .traits = {.tasks = {Task::kClustering},
                 .row_weights = true,
                 .sparse = true,
                 .column_options = {"weight"},
                 .explainability = Explainability::kHigh},
      .params = {{.name = "n_clusters",
                  .type = kInteger,
                  .default_value = 8.0,
                  .range = {1, kMaxClusters},
                  .help = "The number of clusters.",
                  .search = SearchRange{2, 12}},
                 {.name = "metric",
                  .type = kChoice,
                  .default_value = "euclidean",
                  .choices = {"euclidean", "manhattan"},
                  .help =
                      "What is minimized: the rows' squared distances to means, or their Manhattan "
                      "distances to medians."},
                 {.name = "n_init",
                  .type = kInteger,
                  .default_value = "auto",
                  .range = {1, 10'000},
                  .choices = {"auto"},
                  .log_scale = true,
                  .help = "The number of initializations, of which the best is kept; auto is 10, "
                          "or fewer for large data."},
                 {.name = "max_iter",
                  .type = kInteger,
                  .default_value = 300.0,
                  .range = {.low = 1},
                  .log_scale = true,
                  .help = "The maximum number of iterations per initialization."},
                 {.name = "tol",
                  .type = kNumber,
                  .default_value = 1e-4,
                  .range = {.low = 0},
                  .log_scale = true,
                  .help = "Stops once the centers move less than this fraction of a feature's mean "
                          "variance."}},
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<KMeans>(params);
      },
      .load = CentersModel::Load,
      .if_overfit = {Remedy::Lower("n_clusters")},
      .if_underfit = {Remedy::Raise("n_clusters")},
  };
}

}  // namespace fitd
