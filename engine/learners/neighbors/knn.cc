#include <algorithm>

#include "engine/base/wording.h"
#include "engine/learners/learner.h"
#include "engine/learners/neighbors/knn_model.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/shortcuts.h"

namespace fitd {
namespace {

// In the order of their enums.
std::vector<std::string> MetricNames() { return {"euclidean", "manhattan", "cosine", "jaccard"}; }
std::vector<std::string> TiesNames() { return {"nearest", "grow", "random"}; }

template <typename Enum>
Enum Named(const std::vector<std::string>& names, std::string_view name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

class Knn : public Learner, public PathLearner, public LeaveOneOutLearner {
 public:
  explicit Knn(Params params)
      : params_(std::move(params)),
        voting_{.neighbors = static_cast<uint64_t>(params_.Integer("n_neighbors")),
                .by_distance = params_.Choice("weights") == "distance",
                .ties = Named<Ties>(TiesNames(), params_.Choice("ties"))},
        metric_(Named<Metric::Kind>(MetricNames(), params_.Choice("metric"))) {}

  FeatureNeeds needs() const override {
    // Centering would hide which numbers are 0.
    return {.standardized = metric_ != Metric::Kind::kJaccard, .sparse = true};
  }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    // The points, their index and its screen.
    constexpr size_t kCellBytes = sizeof(double) + sizeof(float) + sizeof(int16_t);
    return static_cast<double>(rows) *
           static_cast<double>(CountDense(shape.features) * kCellBytes + 8);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    FitResult fit;
    FITD_ASSIGN_OR_RETURN(fit.model, Store(data, context.seed));
    if (voting_.neighbors > data.rows()) {
      fit.report.warnings.push_back(
          {"FEWER_NEIGHBORS",
           fmt::format("n_neighbors={} is more than the {} to train on, so all of "
                       "them are every row's neighbours; lower it, or add rows",
                       voting_.neighbors, Count(data.rows(), "row"))});
    }
    return fit;
  }

  std::string_view path_param() const override { return "n_neighbors"; }

  absl::StatusOr<PathPredictor> FitPath(const TrainingData& data, const FitContext& context,
                                        std::span<const double> values) const override {
    FITD_ASSIGN_OR_RETURN(const std::shared_ptr<const KnnModel> model, Store(data, context.seed));
    return PathPredictor([model, counts = std::vector<uint64_t>(values.begin(), values.end())](
                             const FeatureBlock& rows, std::span<double> out) {
      model->PredictForCounts(rows, counts, out);
    });
  }

  // A growing vote would meet the row itself again.
  std::vector<double> PredictLeavingOut(const FoldedData& folded, uint64_t seed) const override {
    if (voting_.ties == Ties::kGrow || std::ranges::count(folded.standardized, true) > 0) return {};
    const absl::StatusOr<std::unique_ptr<const KnnModel>> model = Store(folded.data, seed);
    return model.ok() ? (*model)->PredictLeavingOut() : std::vector<double>();
  }

 private:
  absl::StatusOr<std::unique_ptr<const KnnModel>> Store(const TrainingData& data,
                                                        uint64_t seed) const {
    FITD_RETURN_IF_ERROR(RefuseInactive(
        params_, {{data.task == Task::kRegression, {"ties"}, "on a numeric target"}}));
    FITD_ASSIGN_OR_RETURN(Points points, Points::Read(data.features));
    const Metric metric(metric_, data.features.features());
    Voting voting = voting_;
    voting.seed = seed;
    voting.neighbors = std::min(voting.neighbors, data.rows());
    std::vector<uint32_t> row_numbers(data.rows());
    for (size_t row = 0; row < data.rows(); ++row) row_numbers[row] = data.RowNumber(row);
    return std::make_unique<KnnModel>(data.outputs, voting, metric, metric.Embed(std::move(points)),
                                      Examples::Of(data), std::move(row_numbers));
  }

  Params params_;
  Voting voting_;
  Metric::Kind metric_;
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateKnn(const Params& params) {
  return std::make_unique<Knn>(params);
}

}  // namespace

LearnerSpec KnnSpec() {
  return {
      .name = "knn",
      .summary = "The vote, or the mean, of the nearest training rows, which it can also list.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression},
                 .several_targets = true,
                 .row_weights = true,
                 .sparse = true,
                 .column_options = {"weight"},
                 .explainability = Explainability::kMedium},
      .params = WithSearchRanges(
          {
              {.name = "n_neighbors",
               .type = ParamType::kInteger,
               .default_value = 5.0,
               .range = {.low = 1},
               .log_scale = true,
               .help = "How many of the nearest training rows vote, or are averaged."},
              {.name = "weights",
               .type = ParamType::kChoice,
               .default_value = "uniform",
               .choices = {"uniform", "distance"},
               .help = "Whether neighbours count equally, or in proportion to 1 / distance."},
              {.name = "metric",
               .type = ParamType::kChoice,
               .default_value = "euclidean",
               .choices = MetricNames(),
               .help = "How distance is measured; jaccard compares which features are not 0."},
              {.name = "ties",
               .type = ParamType::kChoice,
               .default_value = "nearest",
               .choices = TiesNames(),
               .help = "How a tied vote is broken: by the nearest neighbour, by further "
                       "neighbours, or at random, seeded by the row."},
          },
          {{"n_neighbors", {1, 50}}}),
      .create = CreateKnn,
      .load = KnnModel::Load,
      .if_overfit = {Remedy::Raise("n_neighbors")},
      .if_underfit = {Remedy::Lower("n_neighbors"),
                      Remedy::Other("leave out uninformative columns")},
  };
}

}  // namespace fitd
