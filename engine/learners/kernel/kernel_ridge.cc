#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/learners/kernel/kernel_choice.h"
#include "engine/learners/kernel/scorer.h"
#include "engine/learners/neighbors/point_index.h"
#include "engine/math/blocked_cholesky.h"
#include "engine/math/decompositions.h"

namespace fitd {
namespace {

constexpr KernelDefaults kRidgeDefaults{.kernel = "rbf", .gamma = "scale", .coef0 = 1};

// A system of this size takes 800 MB, and a few seconds to solve.
constexpr size_t kMaxExactSize = 10'000;

// A x = b for each column of b. Only the upper triangle of A counts.
struct System {
  Matrix a;
  Matrix b;
};

// Writes the kernel between each of `rows` and all points of `index`: a column for each row.
void FillKernel(const Kernel& kernel, const PointIndex<double>& index, const Points& points,
                Rows rows, Matrix& out) {
  ParallelBlocks(rows.size(), 8 * kQueryStep, [&](size_t begin, size_t end) {
    index.CompareAll(index.Prepare(points, rows.Slice(begin, end)),
                     [&](size_t query, PointTile tile, std::span<double> values) {
                       kernel.Apply(values);
                       std::ranges::copy(values.first(tile.size), &out(tile.begin, begin + query));
                     });
  });
}

class RidgeProblem {
 public:
  RidgeProblem(const TrainingData& data, const FitContext& context, const Points& points,
               Kernel kernel, double alpha)
      : data_(data), context_(context), points_(points), kernel_(kernel), alpha_(alpha) {}

  // (K + alpha W^-1) c = y.
  System OverRows() const {
    System system{
        Gram(points_, PointIndex<double>(points_, kernel_.pairing())),
        Matrix(data_.rows(), data_.outputs, {data_.targets.begin(), data_.targets.end()})};
    for (size_t row = 0; row < data_.rows(); ++row)
      system.a(row, row) += alpha_ / data_.weight(row);
    return system;
  }

  // (X'WX + alpha I) slopes = X'Wy, which for the linear kernel gives the same model.
  System OverFeatures() const {
    const size_t dims = points_.dims();
    System system{Matrix(dims, dims), Matrix(dims, data_.outputs)};
    for (size_t j = 0; j < dims; ++j) system.a(j, j) = alpha_;
    AddLeastSquares(system, [&](Rows rows, Matrix& terms) {
      rows.ForEach(
          [&](size_t i, size_t row) { std::ranges::copy(points_[row].dense, &terms(0, i)); });
    });
    return system;
  }

  // The same loss and penalty, minimized over expansions in the landmarks alone (Williams and
  // Seeger, 2001): (K_mn W K_nm + alpha K_mm) c = K_mn W y.
  System OverLandmarks(const Points& landmarks) const {
    const PointIndex<double> index(landmarks, kernel_.pairing());
    System system{Gram(landmarks, index), Matrix(landmarks.size(), data_.outputs)};
    for (size_t j = 0; j < landmarks.size(); ++j) {
      for (double& value : system.a.column(j)) value *= alpha_;
    }
    AddLeastSquares(system, [&](Rows rows, Matrix& terms) {
      FillKernel(kernel_, index, points_, rows, terms);
    });
    return system;
  }

 private:
  Matrix Gram(const Points& points, const PointIndex<double>& index) const {
    Matrix gram(points.size(), points.size());
    FillKernel(kernel_, index, points, Rows::All(points.size()), gram);
    return gram;
  }

  // Adds T'WT to a and T'Wy to b. `fill` writes some rows' terms: a column for each row.
  void AddLeastSquares(System& system, absl::FunctionRef<void(Rows, Matrix&)> fill) const {
    constexpr size_t kChunk = 256;
    const size_t size = system.a.rows();
    for (size_t first = 0; first < data_.rows(); first += kChunk) {
      const size_t count = std::min(kChunk, data_.rows() - first);
      Matrix terms(size, count);
      fill(Rows::Range(first, first + count), terms);
      Matrix weighted(count, size);
      ParallelBlocks(size, kPointStep, [&](size_t begin, size_t end) {
        for (size_t i = 0; i < count; ++i) {
          const double root = std::sqrt(data_.weight(first + i));
          for (size_t j = begin; j < end; ++j) weighted(i, j) = root * terms(j, i);
          for (size_t k = 0; k < data_.outputs; ++k) {
            const double target =
                data_.weight(first + i) * data_.targets[k * data_.rows() + first + i];
            for (size_t j = begin; j < end; ++j) system.b(j, k) += target * terms(j, i);
          }
        }
      });
      AddScaledGram(weighted, 1, system.a);
    }
    context_.Checkpoint(0.9);
  }

  const TrainingData& data_;
  const FitContext& context_;
  const Points& points_;
  Kernel kernel_;
  double alpha_;
};

struct Solution {
  Matrix x;
  bool damped;  // Whether A was singular up to rounding, so that its diagonal had to be raised.
};

absl::StatusOr<Solution> Solve(System system) {
  Matrix& a = system.a;
  const size_t size = a.rows();
  // The lower triangle keeps a copy, for another try.
  std::vector<double> diagonal(size);
  for (size_t j = 0; j < size; ++j) diagonal[j] = a(j, j) == 0 ? 1 : a(j, j);
  const auto mirror = [&](bool to_lower) {
    ParallelBlocks(size, kPointStep, [&](size_t begin, size_t end) {
      for (size_t i = 0; i < end; ++i) {
        for (size_t j = std::max(begin, i + 1); j < end; ++j) {
          (to_lower ? a(j, i) : a(i, j)) = to_lower ? a(i, j) : a(j, i);
        }
      }
    });
  };
  FITD_RETURN_IF_ERROR(CheckFinite(diagonal));
  for (const double damping : {0.0, 1e-12, 1e-10, 1e-8}) {
    mirror(/*to_lower=*/damping == 0);
    for (size_t j = 0; j < size; ++j) a(j, j) = diagonal[j] * (1 + damping);
    if (!FactorInPlace(a)) continue;
    // A pivot this small is rounding error, which the solution would magnify.
    bool sound = true;
    for (size_t j = 0; j < size; ++j) sound &= a(j, j) * a(j, j) > 1e-13 * diagonal[j];
    if (!sound) continue;
    ParallelFor(system.b.columns(), [&](size_t k) { SolveFactored(a, system.b.column(k)); });
    FITD_RETURN_IF_ERROR(CheckFinite(Entries(system.b)));
    return Solution{std::move(system.b), damping > 0};
  }
  return Error(reason::kUnsuitableData,
               "the kernel matrix is not positive definite, so no best fit exists; raise alpha, or "
               "use a coef0 of 0 or more");
}

class KernelRidge : public Learner {
 public:
  KernelRidge(KernelChoice kernel, double alpha, size_t components)
      : kernel_(std::move(kernel)), alpha_(alpha), components_(components) {}

  FeatureNeeds needs() const override { return {.sparse = true}; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    const auto dims = static_cast<double>(CountDense(shape.features));
    const double size =
        SolvesForSlopes(rows, shape.features) ? dims : static_cast<double>(Components(rows));
    return sizeof(double) * (size * size + static_cast<double>(rows) * dims);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const std::span<const FeatureInfo> features = data.features.features();
    FitResult fit;
    FITD_ASSIGN_OR_RETURN(Points points, Points::Read(data.features));
    FITD_ASSIGN_OR_RETURN(const Kernel kernel,
                          kernel_.Resolve(points, data.weights, features.size(), fit.report));
    // The penalty draws predictions towards the intercept, which is therefore the mean.
    const std::vector<double> means = BaselinePrediction(data);
    std::vector<double> targets(data.targets.begin(), data.targets.end());
    for (size_t i = 0; i < targets.size(); ++i) targets[i] -= means[i / data.rows()];
    TrainingData centered = data;
    centered.targets = targets;
    const RidgeProblem problem(centered, context, points, kernel, alpha_);
    const size_t components = Components(data.rows());
    const bool slopes = SolvesForSlopes(data.rows(), features);
    System system;
    if (slopes || components == data.rows()) {
      system = slopes ? problem.OverFeatures() : problem.OverRows();
    } else {
      Points landmarks = points.Pick(DrawRows(data.rows(), components, context.seed));
      system = problem.OverLandmarks(landmarks);
      points = std::move(landmarks);
      if (components_ == 0) ReportLandmarks(data.rows(), components, fit.report);
    }
    FITD_ASSIGN_OR_RETURN(Solution solution, Solve(std::move(system)));
    // Landmarks that nearly repeat each other are common, and harmless.
    if (solution.damped && points.size() == data.rows()) {
      fit.report.warnings.push_back(
          {"SINGULAR_KERNEL", fmt::format("alpha={} is too small for a unique solution, so "
                                          "slightly stronger regularization was used; raise alpha",
                                          alpha_)});
    }
    fit.model = MakeScoreModel(
        slopes ? MakeLinearScorer(std::move(solution.x), means)
               : MakeKernelScorer({kernel, std::move(points), std::move(solution.x), means}),
        CountDense(features));
    return fit;
  }

 private:
  bool SolvesForSlopes(size_t rows, std::span<const FeatureInfo> features) const {
    return kernel_.is_linear() && components_ == 0 && CountDense(features) == features.size() &&
           features.size() <= std::min(rows, kMaxExactSize);
  }

  size_t Components(size_t rows) const {
    if (components_ > 0) return std::min(components_, rows);
    if (rows <= kMaxExactSize) return rows;
    // The work is rows x components^2.
    return static_cast<size_t>(
        std::clamp(std::sqrt(4e11 / static_cast<double>(rows)), 500., 3000.));
  }

  static void ReportLandmarks(size_t rows, size_t components, FitReport& report) {
    report.chosen["n_components"] = static_cast<double>(components);
    report.warnings.push_back(
        {"APPROXIMATE_KERNEL",
         fmt::format("kernel_ridge is exact up to {}; it fitted all {} through {} of them, drawn "
                     "at random (the Nystrom method). Raise n_components for a closer fit",
                     Count(kMaxExactSize, "row"), rows, components)});
  }

  KernelChoice kernel_;
  double alpha_;
  size_t components_;  // 0 for "auto".
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateKernelRidge(const Params& params) {
  FITD_ASSIGN_OR_RETURN(KernelChoice kernel, KernelChoice::Parse(params));
  return std::make_unique<KernelRidge>(
      std::move(kernel), params.Number("alpha"),
      params.Choice("n_components") == "auto" ? 0 : params.Integer("n_components"));
}

}  // namespace

LearnerSpec KernelRidgeSpec() {
  return {
      .name = "kernel_ridge",
      .summary = "Ridge regression on a kernel's features, fitted to the centered target.",
      .traits = {.tasks = {Task::kRegression},
                 .several_targets = true,
                 .row_weights = true,
                 .exact_weights = true,
                 .sparse = true,
                 .is_quadratic = true},
      .params = WithSearchRanges(
          WithKernelParams(
              kRidgeDefaults,
              {{.name = "alpha",
                .type = ParamType::kNumber,
                .default_value = 1.0,
                .range = {.low = 0},
                .log_scale = true,
                .help = "The regularization strength: larger values give smoother fits."},
               {.name = "n_components",
                .type = ParamType::kInteger,
                .default_value = "auto",
                .range = {.low = 1},
                .choices = {"auto"},
                .log_scale = true,
                .help =
                    "How many rows the model is built on; auto takes all of up to 10,000 rows."}}),
          {{"alpha", {1e-4, 100}}, {"gamma", {1e-4, 10}}}),
      .create = CreateKernelRidge,
      .load = LoadScoreModel,
      .leaner_alternative = "a smaller n_components",
      .if_overfit = {Remedy::Raise("alpha"), Remedy::Lower("gamma")},
      .if_underfit = {Remedy::Set("kernel", "rbf"), Remedy::Lower("alpha"), Remedy::Raise("gamma")},
  };
}

}  // namespace fitd
