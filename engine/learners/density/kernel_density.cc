// Kernel density estimation: the mean of a Gaussian kernel on each training row (Parzen, 1962).
#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/learners/density/density_model.h"
#include "engine/math/eigen_views.h"

namespace fitd {
namespace {

constexpr size_t kStretch = 1024;
constexpr double kLeastBandwidth = 1e-50;

// Adds up exp(-square / (2 h^2)) about the least square so far, so that no row is ever too far.
class BumpSum {
 public:
  explicit BumpSum(double bandwidth) : rate_(0.5 / (bandwidth * bandwidth)) {}

  void Add(std::span<const double> squares) {
    const double least = std::min(least_, View(squares).minCoeff());
    sum_ = sum_ * std::exp(rate_ * (least - least_)) +
           (rate_ * (least - View(squares).array())).max(-700.0).exp().sum();
    least_ = least;
  }
  double Log() const { return std::log(sum_) - rate_ * least_; }

 private:
  double rate_;
  double least_ = HUGE_VAL;
  double sum_ = 0;
};

double LogVolume(double bandwidth, size_t dims) {
  return static_cast<double>(dims) * (std::log(bandwidth) + kLogTwoPi / 2);
}

class KernelDensityModel final : public Model {
 public:
  KernelDensityModel(DensityFrame frame, Points points, double bandwidth)
      : frame_(std::move(frame)),
        points_(std::move(points)),
        panels_(points_.size(), points_.dims()),
        bandwidth_(bandwidth) {
    for (size_t row = 0; row < points_.size(); ++row) {
      for (size_t j = 0; j < points_.dims(); ++j) panels_.at(row, j) = points_[row].dense[j];
    }
  }

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape) {
    FITD_ASSIGN_OR_RETURN(DensityFrame frame, DensityFrame::Load(in, shape.features));
    FITD_ASSIGN_OR_RETURN(Points points, Points::Load(in.Section("points"), shape.features));
    FITD_ASSIGN_OR_RETURN(const double bandwidth, in.GetScalar<double>("bandwidth"));
    if (!(bandwidth >= kLeastBandwidth && bandwidth <= Points::kLargest) || points.size() == 0)
      return in.Damaged("bandwidth", "is out of range");
    return std::make_unique<KernelDensityModel>(std::move(frame), std::move(points), bandwidth);
  }

  std::vector<std::string> OutputColumns() const override { return {"log_density"}; }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    std::ranges::transform(LogDensities(Points::Of(rows, points_.dims())), out.begin(),
                           [&](double value) { return frame_.InOwnUnits(value); });
  }

  std::vector<std::string> AuxiliaryColumns(AuxiliaryOutput auxiliary) const override {
    return std::vector<std::string>(auxiliary == AuxiliaryOutput::kLosses ? 2 : 0);
  }

  void PredictAuxiliary(AuxiliaryOutput /*detail*/, const FeatureBlock& rows,
                        std::span<double> out) const override {
    const Points queries = Points::Of(rows, points_.dims());
    const std::vector<double> densities = LogDensities(queries);
    for (size_t row = 0; row < rows.rows; ++row)
      frame_.WriteLosses(queries[row].dense, densities[row], out.subspan(2 * row));
  }

  bool holds_training_rows() const override { return true; }

  void Save(ArchiveWriter out) const override {
    frame_.Save(out);
    points_.Save(out.Section("points"));
    out.PutScalar("bandwidth", bandwidth_);
  }

 private:
  std::vector<double> LogDensities(const Points& queries) const {
    std::vector<BumpSum> sums(queries.size(), BumpSum(bandwidth_));
    Buffer<double> squares(kQueryStep * kStretch);
    for (size_t first = 0; first < points_.size(); first += kStretch) {
      const size_t count = std::min(kStretch, points_.size() - first);
      for (size_t query = 0; query < queries.size(); query += kQueryStep) {
        const PairBlock<double> block{queries[query].dense.data(),
                                      std::min(kQueryStep, queries.size() - query), first,
                                      PadPoints(count)};
        PairSums(Pairing::kSquaredDifference, panels_, block, squares.data());
        for (size_t i = 0; i < block.query_count; ++i)
          sums[query + i].Add(squares.span().subspan(i * block.height, count));
      }
    }
    std::vector<double> logs;
    logs.reserve(sums.size());
    for (const BumpSum& sum : sums)
      logs.push_back(sum.Log() - std::log(points_.size()) - LogVolume(bandwidth_, points_.dims()));
    return logs;
  }

  DensityFrame frame_;
  Points points_;
  Panels<double> panels_;
  double bandwidth_;
};

// The bandwidth under which a sample's rows are likeliest without themselves. Their copies are left
// out too, or repeated rows would draw it to 0. The best bandwidth falls as rows^(-1 / (dims + 4)).
double LikeliestBandwidth(const Points& points, double scott, uint64_t seed) {
  constexpr size_t kQueries = 400;
  constexpr size_t kSteps = 33;
  const Points sample = points.Pick(DrawRows(points.size(), 4000, seed));
  const auto bandwidth_at = [&](size_t step) {
    return scott * std::exp2((static_cast<double>(step) - 24) / 4);
  };
  std::vector<std::vector<double>> likelihoods(std::min(kQueries, sample.size()),
                                               std::vector<double>(kSteps));
  ParallelFor(likelihoods.size(), [&](size_t query) {
    std::vector<double> squares;
    for (size_t other = 0; other < sample.size(); ++other) {
      const double square = PairSum(Pairing::kSquaredDifference, sample[query], sample[other]);
      if (square > 0) squares.push_back(square);
    }
    for (size_t step = 0; step < kSteps && !squares.empty(); ++step) {
      BumpSum sum(bandwidth_at(step));
      sum.Add(squares);
      likelihoods[query][step] = sum.Log() - LogVolume(bandwidth_at(step), points.dims());
    }
  });
  std::vector<double> totals(kSteps);
  for (const std::vector<double>& own : likelihoods) View(totals) += View(own);
  if (View(totals).isZero(0)) return scott;
  return bandwidth_at(std::ranges::max_element(totals) - totals.begin()) *
         std::pow(static_cast<double>(sample.size()) / static_cast<double>(points.size()),
                  1 / (static_cast<double>(points.dims()) + 4));
}

class KernelDensity final : public Learner {
 public:
  explicit KernelDensity(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override { return {}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return 2.0 * sizeof(double) * static_cast<double>(rows) *
           static_cast<double>(shape.features.size());
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    FITD_ASSIGN_OR_RETURN(Points points, Points::Read(data.features));
    DensityFrame frame(points, data.features.features());
    FitReport report;
    WarnOfIndicators(data.features.features(), report);
    const std::string_view rule = params_.Choice("bandwidth");
    const auto dims = static_cast<double>(points.dims());
    const double rows =
        static_cast<double>(points.size()) * (rule == "silverman" ? (dims + 2) / 4 : 1);
    double bandwidth = rule.empty() ? params_.Number("bandwidth")
                                    : frame.typical_deviation() * std::pow(rows, -1 / (dims + 4));
    if (rule == "auto")
      bandwidth = LikeliestBandwidth(points, std::max(bandwidth, kLeastBandwidth), context.seed);
    bandwidth = std::clamp(bandwidth, kLeastBandwidth, Points::kLargest);
    if (!rule.empty()) report.chosen["bandwidth"] = bandwidth;
    return FitResult{
        std::make_unique<KernelDensityModel>(std::move(frame), std::move(points), bandwidth),
        std::move(report)};
  }

 private:
  Params params_;
};

}  // namespace

LearnerSpec KernelDensitySpec() {
  return {
      .name = "kernel_density",
      .summary = "Kernel density estimation, with a Gaussian kernel around each training row.",
      .traits = {.tasks = {Task::kDensity},
                 .is_quadratic = true,
                 .explainability = Explainability::kMedium},
      .params = {{.name = "bandwidth",
                  .type = ParamType::kNumber,
                  .default_value = "auto",
                  .range = {kLeastBandwidth, Points::kLargest},
                  .choices = {"auto", "scott", "silverman"},
                  .log_scale = true,
                  .help = "The kernel's standard deviation, in scaled features; auto maximizes the "
                          "leave-one-out likelihood.",
                  .search = SearchRange{0.02, 3}}},
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<KernelDensity>(params);
      },
      .load = KernelDensityModel::Load,
      .leaner_alternative = "gaussian_mixture",
      .if_overfit = {Remedy::Raise("bandwidth")},
      .if_underfit = {Remedy::Set("bandwidth", "auto"), Remedy::Other("use gaussian_mixture")},
  };
}

}  // namespace fitd
