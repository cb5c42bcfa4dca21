#include <algorithm>
#include <cmath>

#include "engine/base/random.h"
#include "engine/base/wording.h"
#include "engine/learners/clusters/lloyd.h"
#include "engine/learners/convergence.h"
#include "engine/learners/density/density_model.h"
#include "engine/learners/density/mixture.h"
#include "engine/learners/feature_table.h"

namespace fitd {
namespace {

constexpr double kMaxComponents = 10'000;

std::string WhitenerName(size_t k) { return fmt::format("whitener_{}", k); }

class MixtureModel final : public Model {
 public:
  MixtureModel(DensityFrame frame, Mixture mixture)
      : frame_(std::move(frame)), mixture_(std::move(mixture)) {}

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape) {
    const size_t dims = shape.features.size();
    FITD_ASSIGN_OR_RETURN(DensityFrame frame, DensityFrame::Load(in, shape.features));
    FITD_ASSIGN_OR_RETURN(const auto weights, in.Get<double>("weights"));
    if (weights.empty() ||
        !std::ranges::all_of(weights, [](double weight) { return weight > 0 && weight < 2; })) {
      return in.Damaged("weights", "is out of range");
    }
    FITD_ASSIGN_OR_RETURN(std::vector<double> means, in.GetFinite("means", dims * weights.size()));
    FITD_ASSIGN_OR_RETURN(const uint8_t diagonal, in.GetScalar<uint8_t>("diagonal"));
    Mixture mixture{{weights.begin(), weights.end()},
                    Matrix(dims, weights.size(), std::move(means))};
    const size_t columns = diagonal != 0 ? 1 : dims;
    for (size_t k = 0; k < weights.size(); ++k) {
      FITD_ASSIGN_OR_RETURN(std::vector<double> whitener,
                            in.GetFinite(WhitenerName(k), dims * columns));
      mixture.whiteners.emplace_back(dims, columns, std::move(whitener));
    }
    return std::make_unique<MixtureModel>(std::move(frame), std::move(mixture));
  }

  std::vector<std::string> OutputColumns() const override { return {"prediction", "log_density"}; }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    Matrix memberships(rows.rows, mixture_.size());
    const std::vector<double> densities =
        mixture_.Weigh(Points::Of(rows, frame_.dims()), 0, rows.rows, memberships);
    for (size_t row = 0; row < rows.rows; ++row) {
      size_t best = 0;
      for (size_t k = 1; k < mixture_.size(); ++k) {
        if (memberships(row, k) > memberships(row, best)) best = k;
      }
      out[2 * row] = static_cast<double>(best);
      out[2 * row + 1] = frame_.InOwnUnits(densities[row]);
    }
  }

  std::vector<std::string> AuxiliaryColumns(AuxiliaryOutput auxiliary) const override {
    std::vector<std::string> names(auxiliary == AuxiliaryOutput::kLosses ? 2 : 0);
    for (size_t k = 0; k < mixture_.size() && auxiliary == AuxiliaryOutput::kMemberships; ++k)
      names.push_back(fmt::format("probability_{}", k));
    return names;
  }

  void PredictAuxiliary(AuxiliaryOutput auxiliary, const FeatureBlock& rows,
                        std::span<double> out) const override {
    const Points points = Points::Of(rows, frame_.dims());
    Matrix memberships(rows.rows, mixture_.size());
    const std::vector<double> densities = mixture_.Weigh(points, 0, rows.rows, memberships);
    for (size_t row = 0; row < rows.rows; ++row) {
      if (auxiliary == AuxiliaryOutput::kLosses) {
        frame_.WriteLosses(points[row].dense, densities[row], out.subspan(2 * row));
      } else {
        for (size_t k = 0; k < mixture_.size(); ++k)
          out[row * mixture_.size() + k] = memberships(row, k);
      }
    }
  }

  void Save(ArchiveWriter out) const override {
    const auto values_of = [](const Matrix& matrix) {
      return std::span(matrix.data(), matrix.rows() * matrix.columns());
    };
    frame_.Save(out);
    out.Put("weights", mixture_.weights);
    out.Put("means", values_of(mixture_.means));
    out.PutScalar<uint8_t>("diagonal", mixture_.whiteners[0].columns() == 1 ? 1 : 0);
    for (size_t k = 0; k < mixture_.size(); ++k)
      out.Put(WhitenerName(k), values_of(mixture_.whiteners[k]));
  }

 private:
  DensityFrame frame_;
  Mixture mixture_;
};

CovarianceType CovarianceNamed(std::string_view name) {
  if (name == "full") return CovarianceType::kFull;
  if (name == "tied") return CovarianceType::kTied;
  return name == "diag" ? CovarianceType::kDiagonal : CovarianceType::kSpherical;
}

// The free numbers of all components' covariances.
double CovarianceNumbers(CovarianceType type, double components, double dims) {
  if (type == CovarianceType::kSpherical) return components;
  if (type == CovarianceType::kDiagonal) return components * dims;
  return (type == CovarianceType::kTied ? 1 : components) * dims * (dims + 1) / 2;
}

class GaussianMixture final : public Learner {
 public:
  explicit GaussianMixture(const Params& params)
      : components_(params.Integer("n_components")),
        starts_(params.Integer("n_init")),
        options_{CovarianceNamed(params.Choice("covariance_type")), params.Number("reg_covar"),
                 params.Integer("max_iter"), params.Number("tol")} {}

  FeatureNeeds needs() const override { return {}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    const auto dims = static_cast<double>(shape.features.size());
    const CovarianceType held =
        options_.covariance == CovarianceType::kTied ? CovarianceType::kFull : options_.covariance;
    return 12 * static_cast<double>(rows) * dims +
           64 * CovarianceNumbers(held, static_cast<double>(std::min(components_, rows)), dims);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const std::span<const FeatureInfo> features = data.features.features();
    FITD_ASSIGN_OR_RETURN(const Points points, Points::Read(data.features));
    FITD_ASSIGN_OR_RETURN(const auto rows,
                          ClusterRows::Create(data, Metric(Metric::Kind::kEuclidean, features),
                                              context.memory_bytes));
    // A collapsed component's likelihood is as high as the floor lets it be, so a sound fit wins.
    const auto merit = [](const MixtureFit& fit) {
      return std::pair(-static_cast<double>(fit.collapsed), fit.log_likelihoods.back());
    };
    MixtureFit best;
    for (size_t start = 0; start < starts_; ++start) {
      const Clustering clusters = FindClusters(*rows, {.clusters = components_, .max_rounds = 30},
                                               {Random(context.seed, start).Next()});
      MixtureFit fit =
          FitMixture(points, clusters.centers, clusters.labels, options_, [&](double done) {
            context.Checkpoint((static_cast<double>(start) + done) / static_cast<double>(starts_));
          });
      if (start == 0 || merit(fit) > merit(best)) best = std::move(fit);
    }
    DensityFrame frame(points, features);
    FitReport report = Describe(best, frame, data);
    return FitResult{std::make_unique<MixtureModel>(std::move(frame), std::move(best.mixture)),
                     std::move(report)};
  }

 private:
  FitReport Describe(const MixtureFit& fit, const DensityFrame& frame,
                     const TrainingData& data) const {
    const Mixture& mixture = fit.mixture;
    FitReport report;
    for (const double likelihood : fit.log_likelihoods)
      report.training_losses.push_back(-frame.InOwnUnits(likelihood));
    const auto rows = static_cast<double>(data.rows());
    const auto count = static_cast<double>(mixture.size());
    const auto dims = static_cast<double>(frame.dims());
    const double numbers =
        count - 1 + count * dims + CovarianceNumbers(options_.covariance, count, dims);
    const double deviance = 2 * rows * report.training_losses.back();
    report.statistics = {{"aic", deviance + 2 * numbers},
                         {"bic", deviance + numbers * std::log(rows)}};

    LearnedTable weights{"Components", {{"cluster"}, {"weight"}}};
    for (size_t k = 0; k < std::min(mixture.size(), kMaxReportLines); ++k) {
      weights.columns[0].numbers.push_back(static_cast<double>(k));
      weights.columns[1].numbers.push_back(mixture.weights[k]);
    }
    const std::span<const FeatureInfo> features = data.features.features();
    report.learned = {
        std::move(weights),
        FeatureTable("Means", features, InOwnUnits(mixture.means, features), "cluster_", 0)};
    WarnOfIndicators(features, report);
    if (mixture.size() < components_) {
      report.warnings.push_back(
          {"FEWER_CLUSTERS", fmt::format("the rows support only {}, not n_components={}",
                                         Count(mixture.size(), "component"), components_)});
    }
    if (fit.collapsed > 0) {
      report.warnings.push_back(
          {"COMPONENT_COLLAPSED",
           fmt::format(
               "{} of {} collapsed to a point or a subspace, where only reg_covar limits the "
               "density; lower n_components, raise reg_covar, or leave out columns with few values",
               fit.collapsed, Count(mixture.size(), "component"))});
    }
    ReportConvergence(fit.converged, std::ssize(fit.log_likelihoods), "raise max_iter or tol",
                      report);
    return report;
  }

  size_t components_;
  size_t starts_;
  MixtureOptions options_;
};

}  // namespace

LearnerSpec GaussianMixtureSpec() {
  using enum ParamType;
  return {
      .name = "gaussian_mixture",
      .summary =
          "Density estimation with a mixture of Gaussian components, which also serve as soft "
          "clusters.",
      .traits = {.tasks = {Task::kDensity}, .explainability = Explainability::kMedium},
      .params = {{.name = "n_components",
                  .type = kInteger,
                  .default_value = 1.0,
                  .range = {1, kMaxComponents},
                  .help = "The number of Gaussian components.",
                  .search = SearchRange{1, 12}},
                 {.name = "covariance_type",
                  .type = kChoice,
                  .default_value = "full",
                  .choices = {"full", "tied", "diag", "spherical"},
                  .help = "The covariance of each component: full, shared by all, diagonal, or a "
                          "single variance."},
                 {.name = "reg_covar",
                  .type = kNumber,
                  .default_value = 1e-6,
                  .range = {1e-100, 1e100},
                  .log_scale = true,
                  .help = "Regularization added to each variance of the scaled features, so that "
                          "no component collapses."},
                 {.name = "n_init",
                  .type = kInteger,
                  .default_value = 1.0,
                  .range = {1, 10'000},
                  .log_scale = true,
                  .help = "The number of k-means initializations, of which the best is kept."},
                 {.name = "max_iter",
                  .type = kInteger,
                  .default_value = 100.0,
                  .range = {.low = 1},
                  .log_scale = true,
                  .help = "The maximum number of iterations per initialization."},
                 {.name = "tol",
                  .type = kNumber,
                  .default_value = 1e-3,
                  .range = {.low = 0},
                  .log_scale = true,
                  .help = "Stops once the mean log likelihood improves by less than this."}},
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<GaussianMixture>(params);
      },
      .load = MixtureModel::Load,
      .leaner_alternative = "covariance_type=diag",
      .if_overfit = {Remedy::Lower("n_components"), Remedy::Raise("reg_covar"),
                     Remedy::Set("covariance_type", "diag")},
      .if_underfit = {Remedy::Raise("n_components")},
  };
}

}  // namespace fitd
