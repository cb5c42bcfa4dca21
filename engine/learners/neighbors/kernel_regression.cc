#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "engine/learners/learner.h"
#include "engine/learners/neighbors/bandwidth.h"
#include "engine/learners/neighbors/metric.h"
#include "engine/learners/neighbors/point_index.h"
#include "engine/learners/param_rules.h"

namespace fitd {
namespace {

class KernelMeanModel : public Model {
 public:
  KernelMeanModel(double bandwidth, Metric metric, Points points, Examples examples)
      : bandwidth_(bandwidth),
        metric_(std::move(metric)),
        points_(std::move(points)),
        index_(points_, Pairing::kSquaredDifference),
        examples_(std::move(examples)) {}

  // The kernel is taken relative to that of the nearest row so far. The factor cancels in the mean,
  // and far from all rows it keeps 0 / 0 away.
  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    const size_t outputs = out.size() / rows.rows;
    const Kernel kernel = GaussianKernel(bandwidth_);
    const Points queries = metric_.Embed(Points::Of(rows, points_.dims()));
    std::vector<double> nearest(rows.rows, INFINITY);
    std::vector<double> totals(rows.rows);
    std::ranges::fill(out, 0);
    const auto add = [&](size_t query, PointTile tile, std::span<double> padded) {
      const std::span<double> sums = out.subspan(query * outputs, outputs);
      const std::span<double> says = padded.first(tile.size);
      const double least = std::reduce(says.begin(), says.end(), nearest[query],
                                       [](double a, double b) { return std::min(a, b); });
      if (least < nearest[query]) {
        const double discount = std::exp(kernel.gamma * (least - nearest[query]));
        totals[query] *= discount;
        for (double& sum : sums) sum *= discount;
        nearest[query] = least;
      }
      for (double& say : says) say -= least;
      kernel.Apply(padded);
      if (!examples_.weights.empty()) {
        for (size_t i = 0; i < tile.size; ++i) says[i] *= examples_.weights[tile.begin + i];
      }
      totals[query] += std::reduce(says.begin(), says.end());
      for (size_t k = 0; k < outputs; ++k) {
        sums[k] += PairSum(Pairing::kProduct, says,
                           {&examples_.targets[k * points_.size() + tile.begin], tile.size});
      }
    };
    index_.CompareAll(index_.Prepare(queries, Rows::All(rows.rows)), add);
    for (size_t i = 0; i < out.size(); ++i) out[i] /= totals[i / outputs];
  }

  bool holds_training_rows() const override { return true; }

  void Save(ArchiveWriter out) const override {
    out.PutScalar("bandwidth", bandwidth_);
    metric_.Save(out);
    points_.Save(out.Section("points"));
    examples_.Save(out);
  }

 private:
  double bandwidth_;
  Metric metric_;
  Points points_;
  PointIndex<double> index_;
  Examples examples_;
};

class KernelRegression : public Learner {
 public:
  explicit KernelRegression(std::optional<double> bandwidth) : bandwidth_(bandwidth) {}

  FeatureNeeds needs() const override { return {.sparse = true}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return static_cast<double>(rows) *
           static_cast<double>((2 * CountDense(shape.features) + shape.outputs) * sizeof(double));
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const Metric metric(Metric::Kind::kEuclidean, data.features.features());
    FITD_ASSIGN_OR_RETURN(Points points, Points::Read(data.features));
    points = metric.Embed(std::move(points));
    Examples examples = Examples::Of(data);
    const double bandwidth =
        bandwidth_ ? *bandwidth_ : ChooseBandwidth(points, examples, context.seed);
    FitResult fit{std::make_unique<KernelMeanModel>(bandwidth, metric, std::move(points),
                                                    std::move(examples))};
    if (!bandwidth_) fit.report.chosen["bandwidth"] = bandwidth;
    return fit;
  }

 private:
  std::optional<double> bandwidth_;
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateKernelRegression(const Params& params) {
  if (params.Choice("bandwidth") == "auto") return std::make_unique<KernelRegression>(std::nullopt);
  return std::make_unique<KernelRegression>(params.Number("bandwidth"));
}

absl::StatusOr<std::unique_ptr<const Model>> LoadKernelRegression(const ArchiveReader& in,
                                                                  const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(const double bandwidth, in.GetScalar<double>("bandwidth"));
  if (!(bandwidth > 0)) return in.Damaged("bandwidth", "is out of range");
  FITD_ASSIGN_OR_RETURN(Metric metric, Metric::Load(in, shape.features));
  FITD_ASSIGN_OR_RETURN(Points points, Points::Load(in.Section("points"), shape.features));
  FITD_ASSIGN_OR_RETURN(Examples examples, Examples::Load(in, shape, points.size()));
  return std::make_unique<KernelMeanModel>(bandwidth, std::move(metric), std::move(points),
                                           std::move(examples));
}

}  // namespace

LearnerSpec KernelRegressionSpec() {
  return {
      .name = "kernel_regression",
      .summary =
          "The mean of the training targets, weighted by a Gaussian kernel of their distance.",
      .traits = {.tasks = {Task::kRegression},
                 .several_targets = true,
                 .row_weights = true,
                 .sparse = true,
                 .is_quadratic = true,
                 .column_options = {"weight"}},
      .params = WithSearchRanges({{.name = "bandwidth",
                                   .type = ParamType::kNumber,
                                   .default_value = "auto",
                                   .range = kPositive,
                                   .choices = {"auto"},
                                   .log_scale = true,
                                   .help = "The kernel's standard deviation, in scaled features; "
                                           "auto minimizes the leave-one-out error."}},
                                 {{"bandwidth", {0.03, 10}}}),
      .create = CreateKernelRegression,
      .load = LoadKernelRegression,
      .if_overfit = {Remedy::Raise("bandwidth")},
      .if_underfit = {Remedy::Lower("bandwidth")},
  };
}

}  // namespace fitd
