#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/learners/feature_table.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/projection/principal_axes.h"
#include "engine/math/pairwise.h"

namespace fitd {
namespace {

constexpr size_t kMostAutoComponents = 100;
constexpr size_t kMostForFraction = 1024;  // Of the randomized solver.

class ProjectionModel final : public Model {
 public:
  // `loadings` has a column for each feature. A component is divided by its scale.
  ProjectionModel(std::vector<double> means, Matrix loadings, std::vector<double> scales,
                  size_t dense)
      : means_(std::move(means)),
        loadings_(std::move(loadings)),
        scales_(std::move(scales)),
        dense_(dense),
        offsets_(count()) {
    for (size_t j = dense_; j < means_.size(); ++j) {
      sparse_square_ += means_[j] * means_[j];
      for (size_t k = 0; k < count(); ++k) offsets_[k] -= means_[j] * loadings_(k, j);
    }
  }

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape) {
    const size_t width = shape.features.size();
    FITD_ASSIGN_OR_RETURN(const auto scales, in.Get<double>("scales"));
    if (scales.empty() || scales.size() > width ||
        !std::ranges::all_of(scales, [](double x) { return x > 0 && std::isfinite(x); })) {
      return in.Damaged("scales", "is out of range");
    }
    FITD_ASSIGN_OR_RETURN(std::vector<double> means, in.GetFinite("means", width));
    FITD_ASSIGN_OR_RETURN(std::vector<double> loadings,
                          in.GetFinite("loadings", scales.size() * width));
    return std::make_unique<ProjectionModel>(
        std::move(means), Matrix(scales.size(), width, std::move(loadings)),
        std::vector(scales.begin(), scales.end()), CountDense(shape.features));
  }

  std::vector<std::string> OutputColumns() const override {
    std::vector<std::string> names;
    for (size_t k = 1; k <= count(); ++k) names.push_back(fmt::format("component_{}", k));
    return names;
  }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    for (size_t row = 0; row < rows.rows; ++row) {
      const std::span<double> own = out.subspan(row * count(), count());
      Project(rows, row, own);
      for (size_t k = 0; k < count(); ++k) own[k] /= scales_[k];
    }
  }

  std::vector<std::string> AuxiliaryColumns(AuxiliaryOutput auxiliary) const override {
    if (auxiliary == AuxiliaryOutput::kComponents) return OutputColumns();
    if (auxiliary == AuxiliaryOutput::kLosses) return {"error", "baseline_error"};
    return std::vector<std::string>(auxiliary == AuxiliaryOutput::kReconstruction ? dense_ : 0);
  }

  void PredictAuxiliary(AuxiliaryOutput auxiliary, const FeatureBlock& rows,
                        std::span<double> out) const override {
    if (auxiliary == AuxiliaryOutput::kComponents) return Predict(rows, out);
    std::vector<double> components(count());
    for (size_t row = 0; row < rows.rows; ++row) {
      const double square = Project(rows, row, components);
      if (auxiliary == AuxiliaryOutput::kLosses) {
        // The axes are orthonormal, so what they miss is the rest of the squared length.
        out[2 * row] = std::max(square - PairSum(Pairing::kProduct, components, components), 0.0);
        out[2 * row + 1] = square;
        continue;
      }
      for (size_t j = 0; j < dense_; ++j)
        out[row * dense_ + j] =
            means_[j] + PairSum(Pairing::kProduct, components, loadings_.column(j));
    }
  }

  void Save(ArchiveWriter out) const override {
    out.Put("scales", scales_);
    out.Put("means", means_);
    out.Borrow("loadings", std::span(loadings_.data(), count() * means_.size()));
  }

 private:
  size_t count() const { return scales_.size(); }

  // Writes the unscaled components, and returns the row's squared distance from the mean.
  double Project(const FeatureBlock& rows, size_t row, std::span<double> out) const {
    const auto add = [&](size_t j, double value) {
      const std::span<const double> loadings = loadings_.column(j);
      for (size_t k = 0; k < out.size(); ++k) out[k] += value * loadings[k];
    };
    std::ranges::copy(offsets_, out.begin());
    double square = sparse_square_;
    for (size_t j = 0; j < dense_; ++j) {
      const double value = rows.feature(j)[row] - means_[j];
      add(j, value);
      square += value * value;
    }
    for (const auto [index, value] : rows.sparse[row]) {
      add(dense_ + index, value);
      square += value * (value - 2 * means_[dense_ + index]);
    }
    return square;
  }

  std::vector<double> means_;
  Matrix loadings_;
  std::vector<double> scales_;
  size_t dense_;
  std::vector<double> offsets_;  // The components of a row's absent sparse features.
  double sparse_square_ = 0;
};

// How many of the variances are more than rounding.
size_t RankOf(const PrincipalAxes& found, size_t rows) {
  const double least = found.total_variance * found.rounding * std::sqrt(found.means.size());
  return std::min<size_t>(rows - 1, std::ranges::count_if(found.axes.values, [&](double value) {
                            return value > least;
                          }));
}

// The fewest components that explain more than `fraction`, or one more than were found.
size_t CountFor(const PrincipalAxes& found, double fraction) {
  size_t count = 1;
  double sum = 0;
  for (const double value : found.axes.values) {
    sum += value;
    if (sum > fraction * found.total_variance) break;
    ++count;
  }
  return count;
}

// The sign of an axis is free, so its largest loading is made positive. Rounding decides no tie.
void FixSign(std::span<double> axis) {
  const double largest = std::abs(std::ranges::max(axis, {}, [](double x) { return std::abs(x); }));
  if (*std::ranges::find_if(axis, [&](double x) { return std::abs(x) >= largest * (1 - 1e-9); }) >
      0)
    return;
  for (double& loading : axis) loading = -loading;
}

// A count, or below 1 a fraction of the variance.
double WantedComponents(const Params& params) {
  if (params.Choice("n_components") == "auto") return kMostAutoComponents;
  return params.Choice("n_components") == "all" ? HUGE_VAL : params.Number("n_components");
}

class Pca final : public Learner {
 public:
  explicit Pca(Params params) : params_(std::move(params)), wanted_(WantedComponents(params_)) {}

  FeatureNeeds needs() const override { return {.sparse = true}; }

  double EstimateBytes(size_t /*rows*/, const ModelShape& shape) const override {
    const auto width = static_cast<double>(shape.features.size());
    return 4 * sizeof(double) * width *
           (IsExact(shape.features.size()) ? width : std::min(wanted_, width) + 10);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const std::span<const FeatureInfo> features = data.features.features();
    const auto no_variance = [] {
      return Error(reason::kUnsuitableData,
                   "pca needs rows that differ, but all training rows are identical");
    };
    if (data.rows() < 2) return no_variance();
    FITD_ASSIGN_OR_RETURN(PrincipalAxes found, Solve(data, context));
    const size_t asked =
        wanted_ < 1 ? CountFor(found, wanted_) : static_cast<size_t>(std::min(wanted_, 1e9));
    const size_t count = std::min(asked, RankOf(found, data.rows()));
    if (count == 0) return no_variance();

    FitReport report;
    Matrix axes(features.size(), count,
                {found.axes.vectors.data(), found.axes.vectors.data() + features.size() * count});
    Matrix loadings(count, features.size());
    std::vector<double> scales(count, 1);
    for (size_t k = 0; k < count; ++k) {
      FixSign(axes.column(k));
      for (size_t j = 0; j < features.size(); ++j) loadings(k, j) = axes(j, k);
      if (params_.Boolean("whiten")) scales[k] = std::sqrt(found.axes.values[k]);
      report.explained_variance.push_back(found.axes.values[k] / found.total_variance);
    }
    Describe(found, asked, report);
    report.learned.push_back(FeatureTable("Loadings", features, axes, "component_", 1));
    if (params_.Choice("svd_solver") == "auto")
      report.chosen["svd_solver"] = IsExact(features.size()) ? "covariance_eigh" : "randomized";
    return FitResult{std::make_unique<ProjectionModel>(std::move(found.means), std::move(loadings),
                                                       std::move(scales), CountDense(features)),
                     std::move(report)};
  }

 private:
  bool IsExact(size_t width) const {
    if (params_.Choice("svd_solver") != "auto") return params_.Choice("svd_solver") != "randomized";
    return width <= 500 ||
           (width <= 2000 && (wanted_ < 1 || 10 * wanted_ > static_cast<double>(width)));
  }

  absl::StatusOr<PrincipalAxes> Solve(const TrainingData& data, const FitContext& context) const {
    if (params_.Choice("svd_solver") == "full") {
      if (!data.features.features().back().sparse) return FindAxesBySvd(data.features);
      return Error(reason::kInvalidParameter,
                   "svd_solver=full takes no sparse features, such as words; use covariance_eigh "
                   "or randomized");
    }
    if (IsExact(data.features.features().size())) return FindAxesByCovariance(data.features);
    if (wanted_ >= 1)
      return FindLeadingAxes(data.features, static_cast<size_t>(std::min(wanted_, 1e9)), context);
    for (size_t count = 16;; count *= 4) {
      FITD_ASSIGN_OR_RETURN(PrincipalAxes found,
                            FindLeadingAxes(data.features, count, {context.seed}));
      found.axes.values.resize(std::min(count, found.axes.values.size()));
      if (CountFor(found, wanted_) <= count || count >= kMostForFraction) return found;
      context.Checkpoint(static_cast<double>(count) / kMostForFraction);
    }
  }

  void Describe(const PrincipalAxes& found, size_t asked, FitReport& report) const {
    const size_t count = report.explained_variance.size();
    LearnedTable table{"Components",
                       {{"component"}, {"variance"}, {"share"}, {"cumulative_share"}}};
    double explained = 0;
    for (size_t k = 0; k < count; ++k) {
      explained += report.explained_variance[k];
      const double line[] = {static_cast<double>(k + 1), found.axes.values[k],
                             report.explained_variance[k], explained};
      for (size_t i = 0; i < std::size(line) && k < kMaxReportLines; ++i)
        table.columns[i].numbers.push_back(line[i]);
    }
    if (count > kMaxReportLines)
      table.title += fmt::format(" (the first {} of {})", kMaxReportLines, count);
    report.learned.push_back(std::move(table));
    report.statistics.emplace_back("explained_variance", explained);
    const bool is_word = !params_.Choice("n_components").empty();
    if (wanted_ < 1 || is_word) report.chosen["n_components"] = static_cast<double>(count);
    if (count == asked || is_word) return;
    report.warnings.push_back(
        {"FEWER_COMPONENTS", fmt::format("n_components={} cannot be met: the training rows give "
                                         "{}, which explain {:.1f}% of the variance",
                                         wanted_, Count(count, "component"), 100 * explained)});
  }

  Params params_;
  double wanted_;
};

}  // namespace

LearnerSpec PcaSpec() {
  using enum ParamType;
  return {
      .name = "pca",
      .summary =
          "Principal component analysis: projects the rows onto the directions of greatest "
          "variance.",
      .traits = {.tasks = {Task::kProjection},
                 .sparse = true,
                 .explainability = Explainability::kHigh},
      .params = {{.name = "n_components",
                  .type = kNumber,
                  .default_value = "auto",
                  .range = kPositive,
                  .choices = {"auto", "all"},
                  .help = "A count to keep, or a fraction of the variance to explain, such as 0.9 "
                          "or 1.0; auto is all, up to 100."},
                 {.name = "whiten",
                  .type = kBoolean,
                  .default_value = false,
                  .help = "Whether each component is scaled to unit variance."},
                 {.name = "svd_solver",
                  .type = kChoice,
                  .default_value = "auto",
                  .choices = {"auto", "full", "covariance_eigh", "randomized"},
                  .help = "An SVD of the rows, the covariance's eigenvectors, or iterating from a "
                          "random start; auto is covariance_eigh for up to 500 features, or 2,000 "
                          "with many components, and else randomized."}},
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        if (const double wanted = WantedComponents(params);
            wanted > 1 && wanted != std::floor(wanted)) {
          return Error(reason::kInvalidParameter,
                       "n_components={} is neither a fraction below 1 nor a whole number", wanted);
        }
        return std::make_unique<Pca>(params);
      },
      .load = ProjectionModel::Load,
      .leaner_alternative = "svd_solver=randomized with fewer components",
      .if_overfit = {Remedy::Lower("n_components")},
      .if_underfit = {Remedy::Raise("n_components")},
  };
}

}  // namespace fitd
