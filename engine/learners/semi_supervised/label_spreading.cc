// Semi-supervised learning: labels spread along a graph of nearest neighbours (Zhou, Bousquet, Lal,
// Weston and Schoelkopf, 2004).
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/learners/convergence.h"
#include "engine/learners/fractions.h"
#include "engine/learners/learner.h"
#include "engine/learners/neighbors/neighbor_search.h"
#include "engine/learners/param_rules.h"

namespace fitd {
namespace {

// Predicts the mean of the nearest training rows' class fractions.
class SpreadModel final : public Model {
 public:
  SpreadModel(Metric metric, Points points, std::vector<double> fractions, size_t neighbors)
      : search_(std::move(metric), std::move(points)),
        fractions_(std::move(fractions)),
        neighbors_(neighbors) {}

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape) {
    FITD_ASSIGN_OR_RETURN(Metric metric, Metric::Load(in, shape.features));
    FITD_ASSIGN_OR_RETURN(Points points, Points::Load(in.Section("points"), shape.features));
    FITD_ASSIGN_OR_RETURN(std::vector<double> fractions,
                          in.GetFinite("shares", points.size() * shape.outputs));
    FITD_ASSIGN_OR_RETURN(const uint64_t neighbors, in.GetScalar<uint64_t>("neighbors"));
    if (neighbors == 0 || neighbors > points.size())
      return in.Damaged("neighbors", "is out of range");
    return std::make_unique<SpreadModel>(std::move(metric), std::move(points), std::move(fractions),
                                         neighbors);
  }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    const size_t classes = out.size() / rows.rows;
    const Points queries = search_.metric().Embed(Points::Of(rows, search_.points().dims()));
    const std::vector<Neighbors> found = search_.Find(queries, Rows::All(rows.rows), neighbors_);
    std::ranges::fill(out, 0);
    for (size_t row = 0; row < rows.rows; ++row) {
      const std::span<double> own = out.subspan(row * classes, classes);
      for (const RankedRow& neighbor : found[row]) {
        for (size_t k = 0; k < classes; ++k) own[k] += fractions_[neighbor.row * classes + k];
      }
      ScaleToFractions(own);
    }
  }

  bool holds_training_rows() const override { return true; }

  void Save(ArchiveWriter out) const override {
    search_.metric().Save(out);
    search_.points().Save(out.Section("points"));
    out.Borrow("shares", std::span(fractions_));
    out.PutScalar<uint64_t>("neighbors", neighbors_);
  }

 private:
  NeighborSearch search_;
  std::vector<double> fractions_;
  size_t neighbors_;
};

// Each row's links: to its nearest others, and to those that it is among the nearest of.
using Graph = std::vector<std::vector<RowIndex>>;

Graph Link(const NeighborSearch& search, size_t neighbors,
           absl::FunctionRef<void(double)> progress) {
  constexpr size_t kStretch = 16 * FeatureBlock::kMaxRows;
  const size_t rows = search.points().size();
  Graph graph(rows);
  for (size_t first = 0; first < rows; first += kStretch) {
    std::vector<Neighbors> found(std::min(kStretch, rows - first));
    ParallelBlocks(found.size(), FeatureBlock::kMaxRows, [&](size_t begin, size_t end) {
      std::ranges::move(
          search.Find(search.points(), Rows::Range(first + begin, first + end), neighbors + 1),
          &found[begin]);
    });
    for (RowIndex row = first; row < first + found.size(); ++row) {
      for (const RankedRow& other : found[row - first]) {
        if (other.row == row) continue;
        graph[row].push_back(other.row);
        graph[other.row].push_back(row);
      }
    }
    progress(static_cast<double>(first + found.size()) / static_cast<double>(rows));
  }
  return graph;
}

class LabelSpreading final : public Learner {
 public:
  explicit LabelSpreading(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override { return {.sparse = true}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    const double links = std::min(params_.Number("n_neighbors"), static_cast<double>(rows));
    return static_cast<double>(rows) *
           (static_cast<double>(20 * CountDense(shape.features) + 24 * shape.outputs) + 8 * links);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const Metric metric(
        params_.Choice("metric") == "cosine" ? Metric::Kind::kCosine : Metric::Kind::kEuclidean,
        data.features.features());
    FITD_ASSIGN_OR_RETURN(Points points, Points::Read(data.features));
    const NeighborSearch search(metric, metric.Embed(std::move(points)));
    const size_t neighbors = std::min<size_t>(params_.Integer("n_neighbors"), data.rows());
    const auto unlabelled =
        std::ranges::count_if(data.classes, [](int32_t label) { return label < 0; });
    FitReport report{.statistics = {{"unlabelled_rows", unlabelled}}};
    std::vector<double> flows(data.rows() * data.outputs);
    if (unlabelled > 0)
      flows = Spread(Link(search, neighbors, [&](double done) { context.Checkpoint(0.9 * done); }),
                     data, report);

    std::vector<RowIndex> reached;
    std::vector<double> fractions;
    for (RowIndex row = 0; row < data.rows(); ++row) {
      const std::span<double> own = std::span(flows).subspan(row * data.outputs, data.outputs);
      if (data.classes[row] >= 0) {
        std::ranges::fill(own, 0);
        own[data.classes[row]] = 1;
      }
      if (std::ranges::max(own) == 0) continue;
      ScaleToFractions(own);
      reached.push_back(row);
      fractions.insert(fractions.end(), own.begin(), own.end());
    }
    if (reached.size() < data.rows()) {
      report.warnings.push_back(
          {"UNLABELLED_ROWS_UNUSED",
           fmt::format("no label reached {}, which were left out; raise n_neighbors",
                       Count(data.rows() - reached.size(), "unlabelled row"))});
    }
    return FitResult{
        std::make_unique<SpreadModel>(metric, search.points().Pick(reached), std::move(fractions),
                                      std::min(neighbors, reached.size())),
        std::move(report)};
  }

 private:
  // Iterates F = alpha S F + Y, where S is the graph's links over the roots of both ends' degrees.
  // Flows shrink with the distance from a label, so each row's change is measured against its own
  // size.
  std::vector<double> Spread(const Graph& graph, const TrainingData& data,
                             FitReport& report) const {
    const size_t classes = data.outputs;
    const double alpha = params_.Number("alpha");
    std::vector<double> roots(graph.size());
    for (size_t row = 0; row < graph.size(); ++row)
      roots[row] = 1 / std::sqrt(std::max<size_t>(graph[row].size(), 1));
    std::vector<double> flows(graph.size() * classes);
    std::vector<double> next(flows.size());
    std::vector<double> changes(graph.size());
    bool converged = false;
    int64_t iterations = 0;
    for (; !converged && iterations < params_.Integer("max_iter"); ++iterations) {
      ParallelBlocks(graph.size(), 1024, [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
          const std::span<double> own = std::span(next).subspan(row * classes, classes);
          std::ranges::fill(own, 0);
          for (const RowIndex other : graph[row]) {
            const double link = alpha * roots[row] * roots[other];
            for (size_t k = 0; k < classes; ++k) own[k] += link * flows[other * classes + k];
          }
          if (data.classes[row] >= 0) own[data.classes[row]] += 1;
          const double total = std::reduce(own.begin(), own.end());
          changes[row] =
              total > 0
                  ? 1 - std::reduce(&flows[row * classes], &flows[row * classes] + classes) / total
                  : 0;
        }
      });
      std::swap(flows, next);
      converged = std::ranges::max(changes) <= params_.Number("tol");
    }
    ReportConvergence(converged, iterations, "raise max_iter or tol", report);
    return flows;
  }

  Params params_;
};

}  // namespace

LearnerSpec LabelSpreadingSpec() {
  using enum ParamType;
  return {
      .name = "label_spreading",
      .summary =
          "Semi-supervised learning: spreads a few labels to nearby unlabelled rows, and predicts "
          "from both.",
      .traits = {.tasks = {Task::kClassification},
                 .sparse = true,
                 .is_quadratic = true,
                 .column_options = {"weight"},
                 .explainability = Explainability::kMedium,
                 .unlabelled_rows = true},
      .params = {{.name = "n_neighbors",
                  .type = kInteger,
                  .default_value = 7.0,
                  .range = {1, 1000},
                  .log_scale = true,
                  .help = "How many of its nearest rows each row is linked to.",
                  .search = SearchRange{3, 30}},
                 {.name = "alpha",
                  .type = kNumber,
                  .default_value = 0.9,
                  .range = kProperFraction,
                  .help = "The fraction of a label that each link passes on: larger values spread "
                          "it farther.",
                  .search = SearchRange{0.2, 0.99}},
                 {.name = "metric",
                  .type = kChoice,
                  .default_value = "euclidean",
                  .choices = {"euclidean", "cosine"},
                  .help = "The distance metric."},
                 {.name = "max_iter",
                  .type = kInteger,
                  .default_value = 1000.0,
                  .range = {.low = 1},
                  .log_scale = true,
                  .help = "The maximum number of iterations."},
                 {.name = "tol",
                  .type = kNumber,
                  .default_value = 1e-3,
                  .range = {.low = 0},
                  .log_scale = true,
                  .help = "Stops once no row's labels grow by more than this fraction."}},
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<LabelSpreading>(params);
      },
      .load = SpreadModel::Load,
      .leaner_alternative = "self_training",
      .if_overfit = {Remedy::Raise("n_neighbors"), Remedy::Other("label more rows")},
      .if_underfit = {Remedy::Lower("n_neighbors"), Remedy::Lower("alpha"),
                      Remedy::Other("leave out uninformative columns")},
  };
}

}  // namespace fitd
