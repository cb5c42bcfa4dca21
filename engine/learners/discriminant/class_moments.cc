#include "engine/learners/discriminant/class_moments.h"

#include <algorithm>
#include <cmath>

#include "engine/base/buffer.h"
#include "engine/base/parallel.h"
#include "engine/math/decompositions.h"
#include "engine/math/ordered_sum.h"
#include "engine/math/tile_kernels.h"

namespace fitd {
namespace {

// Past this, fewer than four digits of a solution are right.
constexpr double kMaxCondition = 1e12;
// Of a feature's variance over all rows: what counts as no variance within the classes.
constexpr double kNegligibleFraction = 1e-24;
// What stands in for such a variance. The feature then separates the classes almost alone.
constexpr double kStandInFraction = 1e-2;

struct TermMoments {
  std::vector<double> means;  // Of each class.
  double within = 0;
  double total = 0;
};

TermMoments MeasureTerm(const Design& design, size_t term, const TrainingData& data,
                        const RowWeights& weights, std::span<const double> priors) {
  const auto rows = static_cast<double>(data.rows());
  std::vector<double> values(data.rows());
  design.Read(term, Rows::All(values.size()), values.data());
  TermMoments moments{std::vector<double>(priors.size())};
  if (std::ranges::min(values) == std::ranges::max(values)) return moments;
  for (size_t row = 0; row < values.size(); ++row) {
    moments.means[data.classes[row]] += weights.relative(row) * values[row];
  }
  double mean = 0;
  for (size_t k = 0; k < priors.size(); ++k) {
    mean += moments.means[k] / rows;
    if (priors[k] > 0) moments.means[k] /= priors[k] * rows;
  }
  for (size_t row = 0; row < values.size(); ++row) {
    const double fraction = weights.relative(row) / rows;
    moments.within += fraction * std::pow(values[row] - moments.means[data.classes[row]], 2);
    moments.total += fraction * std::pow(values[row] - mean, 2);
  }
  return moments;
}

}  // namespace

ClassMoments::ClassMoments(const TrainingData& data)
    : data_(data),
      weights_(data.weights, data.rows()),
      design_(data.features),
      rows_(data.outputs),
      priors_(BaselinePrediction(data)) {
  for (RowIndex row = 0; row < data.rows(); ++row) rows_[data.classes[row]].push_back(row);
  std::vector<TermMoments> terms(width());
  ParallelFor(terms.size(),
              [&](size_t j) { terms[j] = MeasureTerm(design_, j + 1, data, weights_, priors_); });
  std::vector<size_t> kept = {0};
  for (size_t j = 0; j < terms.size(); ++j) {
    if (terms[j].total > 1e-100) kept.push_back(j + 1);
  }
  design_ = design_.Select(kept);
  means_ = Matrix(width(), classes());
  for (size_t j = 0; j < width(); ++j) {
    const TermMoments& term = terms[kept[j + 1] - 1];
    for (size_t k = 0; k < classes(); ++k) means_(j, k) = term.means[k];
    variances_.push_back(term.within > kNegligibleFraction * term.total
                             ? term.within
                             : kStandInFraction * term.total);
  }
}

Matrix ClassMoments::Scatter(size_t k) const {
  if (width() == 0) return {};
  const std::span<const RowIndex> rows = rows_[k];
  const size_t height = kTileHeightStep * std::min<size_t>(8, rows.size() / kTileHeightStep + 1);
  const auto add_tiles = [&](size_t begin, size_t end, std::span<double> sums) {
    Buffer<double> values(height * width());
    std::vector<double> roots(height);
    for (size_t first = begin * height; first < end * height; first += height) {
      const auto part = rows.subspan(first, std::min(height, rows.size() - first));
      for (size_t i = 0; i < part.size(); ++i) roots[i] = std::sqrt(weights_.relative(part[i]));
      for (size_t j = 0; j < width(); ++j) {
        double* column = &values[j * height];
        design_.Read(j + 1, Rows::List(part), column);
        for (size_t i = 0; i < part.size(); ++i) column[i] = (column[i] - means_(j, k)) * roots[i];
        std::fill(column + part.size(), column + height, 0);
      }
      AddGram({values.data(), height, width()}, sums.data());
    }
  };
  return {width(), width(),
          OrderedSum(BlockCount(rows.size(), height), width() * width(), add_tiles)};
}

// `fraction` is that of all weight that the `rows` have.
ClassMoments::Covariance ClassMoments::Unbias(Matrix scatter, double fraction, size_t rows,
                                              size_t means) const {
  // Weights count as repeats, but weights below 1 do not make rows fewer than they are.
  const double count = std::max(fraction * weights_.total(), static_cast<double>(rows));
  const double freedom = rows > means ? count - static_cast<double>(means) : 0;
  const double factor =
      freedom > 0 ? count / freedom / (fraction * static_cast<double>(data_.rows())) : 0;
  for (double& value : std::span(scatter.data(), width() * width())) value *= factor;
  return {std::move(scatter), freedom};
}

ClassMoments::Covariance ClassMoments::OfClass(size_t k) const {
  return Unbias(Scatter(k), priors_[k], rows_[k].size(), 1);
}

ClassMoments::Covariance ClassMoments::Pooled() const {
  Matrix sum(width(), width());
  size_t seen = 0;
  for (size_t k = 0; k < classes(); ++k) {
    if (rows_[k].empty()) continue;
    ++seen;
    const Matrix scatter = Scatter(k);
    for (size_t i = 0; i < width() * width(); ++i) sum.data()[i] += scatter.data()[i];
  }
  return Unbias(std::move(sum), 1, data_.rows(), seen);
}

void ClassMoments::Shrink(double fraction, std::optional<double> level,
                          Covariance& covariance) const {
  if (fraction == 0) return;
  Matrix& upper = covariance.upper;
  const auto squared_factor = [&](size_t j) { return std::pow(design_.frame(j + 1).factor, 2); };
  if (!level) {
    level = 0;
    for (size_t j = 0; j < width(); ++j) *level += upper(j, j) / squared_factor(j) / width();
  }
  for (double& value : std::span(upper.data(), width() * width())) value *= 1 - fraction;
  for (size_t j = 0; j < width(); ++j) upper(j, j) += fraction * *level * squared_factor(j);
}

absl::StatusOr<ClassMoments::Factored> ClassMoments::Factor(Covariance covariance) const {
  if (width() == 0) return Factored{{}, 0};
  Matrix& upper = covariance.upper;
  bool varies = true;
  for (size_t j = 0; j < width(); ++j) varies &= upper(j, j) > 1e-20 * variances_[j];
  if (varies) {
    if (auto r = CholeskyFactor(upper, kMaxCondition)) return Factored{*std::move(r), 0};
  }
  const auto features = static_cast<double>(width());
  const double freedom = std::min(covariance.freedom, static_cast<double>(data_.rows()));
  const double fraction = features / (features + freedom);
  for (double& value : std::span(upper.data(), width() * width())) value *= 1 - fraction;
  for (size_t j = 0; j < width(); ++j) upper(j, j) += fraction * variances_[j];
  if (auto r = CholeskyFactor(std::move(upper))) return Factored{*std::move(r), fraction};
  return Error(reason::kUnsuitableData,
               "the features' scales differ too much for a covariance; standardize them");
}

LearnedTable ClassMoments::MeansTable() const {
  constexpr size_t kMaxClasses = 50;
  const size_t shown = std::min(width(), kMaxReportLines);
  const bool whole = shown == width() && classes() <= kMaxClasses;
  LearnedTable table{
      whole ? "The classes' means" : "The first classes' means of the first features",
      {{"feature"}}};
  for (size_t j = 0; j < shown; ++j) table.columns[0].strings.emplace_back(design_.name(j + 1));
  for (size_t k = 0; k < std::min(classes(), kMaxClasses); ++k) {
    if (rows_[k].empty()) continue;
    LearnedTable::Column& column = table.columns.emplace_back(data_.OutputName(k));
    for (size_t j = 0; j < shown; ++j) {
      const Frame& frame = design_.frame(j + 1);
      const FeatureInfo& info = design_.features()[design_.feature_of(j + 1)];
      column.numbers.push_back((means_(j, k) / frame.factor + frame.shift) * info.scale +
                               info.center);
    }
  }
  return table;
}

ParamSpec ShrinkageParam() {
  return {.name = "shrinkage",
          .type = ParamType::kNumber,
          .default_value = 0.0,
          .range = {0, 1},
          .help =
              "How far a covariance is shrunk towards equal, independent variances. A singular one "
              "is always shrunk."};
}

Warning SingularCovarianceWarning(std::string_view whose, double shrinkage) {
  return {
      "SINGULAR_COVARIANCE",
      fmt::format("the covariance of {} is singular, from too few rows or from features that are "
                  "constant or collinear there, so it was shrunk by up to {:.2g}",
                  whose, shrinkage)};
}

double BytesOfCovariances(size_t count, size_t features) {
  return sizeof(double) * static_cast<double>(count + 3) * std::pow(features, 2);
}

}  // namespace fitd
