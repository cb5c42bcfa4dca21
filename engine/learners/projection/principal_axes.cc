#include "engine/learners/projection/principal_axes.h"

#include <algorithm>
#include <cmath>

#include "engine/base/buffer.h"
#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/learners/linear/least_squares.h"
#include "engine/math/eigen_views.h"
#include "engine/math/ordered_sum.h"
#include "engine/math/svd.h"
#include "engine/math/tile_kernels.h"

namespace fitd {
namespace {

constexpr size_t kHeight = 7 * kTileHeightStep;
constexpr size_t kOversampling = 10;
constexpr size_t kMostPasses = 12;

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

absl::Status CheckFinite(double total_variance) {
  if (std::isfinite(total_variance)) return absl::OkStatus();
  return Error(reason::kUnsuitableData, "the features are too large to square; scale them");
}

// Writes a tile of the dense features less `shifts`, with zeros past the last row.
void ReadTile(const FeatureSource& rows, size_t tile, std::span<const double> shifts, double* out) {
  const Rows own = Rows::Range(tile * kHeight, std::min(rows.rows(), (tile + 1) * kHeight));
  for (size_t j = 0; j < shifts.size(); ++j, out += kHeight) {
    rows.Read(j, own, out);
    View(out, own.size()).array() -= shifts[j];
    std::fill(out + own.size(), out + kHeight, 0.0);
  }
}

// Values near the dense features' means. Sums about them lose no digits, whatever the means are.
std::vector<double> RoughMeans(const FeatureSource& rows) {
  std::vector<RowIndex> spread(std::min(rows.rows(), kHeight));
  for (size_t i = 0; i < spread.size(); ++i) spread[i] = i * rows.rows() / spread.size();
  std::vector<double> means(CountDense(rows.features()));
  std::vector<double> values(spread.size());
  for (size_t j = 0; j < means.size(); ++j) {
    rows.Read(j, Rows::List(spread), values.data());
    means[j] = values[0] + (View(values).array() - values[0]).mean();
  }
  return means;
}

class Covariance {
 public:
  explicit Covariance(const FeatureSource& rows)
      : rows_(rows), dense_(CountDense(rows.features())), means_(RoughMeans(rows)) {
    const size_t width = rows.features().size();
    const std::vector<double> sums = OrderedSum(
        BlockCount(rows.rows(), kHeight), width + 1,
        [&](size_t first, size_t last, std::span<double> own) {
          Eigen::MatrixXd tile(kHeight, dense_);
          for (size_t i = first; i < last; ++i) {
            ReadTile(rows, i, means_, tile.data());
            View(own.first(dense_)) += tile.colwise().sum();
            own.back() += tile.squaredNorm();
          }
          for (size_t row = first * kHeight; row < std::min(rows.rows(), last * kHeight); ++row) {
            for (const auto [index, value] : rows.sparse()[row]) {
              own[dense_ + index] += value;
              own.back() += double{value} * value;
            }
          }
        });
    const auto count = static_cast<double>(rows.rows());
    means_.resize(width);
    View(means_) += View(sums.data(), width) / count;
    total_ =
        std::max(sums.back() - View(sums.data(), width).squaredNorm() / count, 0.0) / (count - 1);
  }

  PrincipalAxes WithAxes(EigenPairs axes) const { return {means_, total_, std::move(axes)}; }
  double total() const { return total_; }

  // C V, as X'(X V) for the centered rows X. The products X V sum to 0, so X' needs no centering.
  RowMajor Times(const RowMajor& vectors) const {
    const auto dense = static_cast<Eigen::Index>(dense_);
    const Eigen::Index sparse = vectors.rows() - dense;
    const Eigen::RowVectorXd offset =
        View(means_).tail(sparse).transpose() * vectors.bottomRows(sparse);
    const std::vector<double> sums =
        OrderedSum(BlockCount(rows_.rows(), kHeight), vectors.size(),
                   [&](size_t first, size_t last, std::span<double> own) {
                     Eigen::Map<RowMajor> out(own.data(), vectors.rows(), vectors.cols());
                     Eigen::MatrixXd tile(kHeight, dense);
                     RowMajor products(kHeight, vectors.cols());
                     for (size_t i = first; i < last; ++i) {
                       ReadTile(rows_, i, std::span(means_).first(dense_), tile.data());
                       products.noalias() = tile * vectors.topRows(dense);
                       for (size_t row = i * kHeight;
                            sparse > 0 && row < std::min(rows_.rows(), (i + 1) * kHeight); ++row) {
                         auto product = products.row(static_cast<Eigen::Index>(row % kHeight));
                         product -= offset;
                         for (const auto [index, value] : rows_.sparse()[row])
                           product += value * vectors.row(dense + index);
                         for (const auto [index, value] : rows_.sparse()[row])
                           out.row(dense + index) += value * product;
                       }
                       out.topRows(dense).noalias() += tile.transpose() * products;
                     }
                   });
    return Eigen::Map<const RowMajor>(sums.data(), vectors.rows(), vectors.cols()) /
           static_cast<double>(rows_.rows() - 1);
  }

 private:
  const FeatureSource& rows_;
  size_t dense_;
  std::vector<double> means_;
  double total_ = 0;
};

EigenPairs EigenOf(const RowMajor& symmetric) {
  Matrix copy(symmetric.rows(), symmetric.cols());
  View(copy) = symmetric;
  return SymmetricEigen(copy);
}

// An orthonormal basis of the columns' span, without the directions that only rounding gives. The
// second pass restores the digits that the first loses by squaring.
RowMajor Orthonormalize(RowMajor vectors) {
  for (Eigen::Index k = 0; k < vectors.cols(); ++k) vectors.col(k).stableNormalize();
  for (int pass = 0; pass < 2 && vectors.cols() > 0; ++pass) {
    const EigenPairs pairs = EigenOf(vectors.transpose() * vectors);
    const auto kept = std::ranges::count_if(
        pairs.values, [&](double value) { return value > 1e-13 * pairs.values[0]; });
    vectors = vectors * (View(pairs.vectors).leftCols(kept) *
                         View(pairs.values).head(kept).cwiseSqrt().cwiseInverse().asDiagonal());
  }
  return vectors;
}

}  // namespace

// In the R of the QR of [1, X], the first row holds the means, and the rest is an R of X less its
// means, which has the same singular values and right vectors.
absl::StatusOr<PrincipalAxes> FindAxesBySvd(const FeatureSource& rows) {
  const Design design(rows);
  const RowWeights weights({}, rows.rows());
  const Matrix r = Triangle(WeightedRows(design, {}, weights));
  const double root = std::sqrt(static_cast<double>(rows.rows() - 1));
  PrincipalAxes found{.rounding = 1e-26};
  Matrix centered(r.rows() - 1, r.columns() - 1);
  for (size_t term = 1; term < design.terms(); ++term) {
    const Frame& frame = design.frame(term);
    found.means.push_back(frame.shift + r(0, term) / r(0, 0) / frame.factor);
    View(centered.column(term - 1)) = View(r.column(term).subspan(1)) / root / frame.factor;
  }
  found.total_variance = View(centered).squaredNorm();
  FITD_RETURN_IF_ERROR(CheckFinite(found.total_variance));
  found.axes = EigenOfGram(centered);
  return found;
}

absl::StatusOr<PrincipalAxes> FindAxesByCovariance(const FeatureSource& rows) {
  const size_t width = rows.features().size();
  if (rows.features().back().sparse) {
    const Covariance covariance(rows);
    FITD_RETURN_IF_ERROR(CheckFinite(covariance.total()));
    const auto size = static_cast<Eigen::Index>(width);
    return covariance.WithAxes(EigenOf(covariance.Times(RowMajor::Identity(size, size))));
  }
  // With a last column of ones, one pass gives the sums as well as the products.
  PrincipalAxes found{RoughMeans(rows)};
  const size_t columns = width + 1;
  const Matrix gram(columns, columns,
                    OrderedSum(BlockCount(rows.rows(), kHeight), columns * columns,
                               [&](size_t first, size_t last, std::span<double> own) {
                                 Buffer<double> tile(kHeight * columns);
                                 for (size_t i = first; i < last; ++i) {
                                   ReadTile(rows, i, found.means, tile.data());
                                   for (size_t row = 0; row < kHeight; ++row)
                                     tile[width * kHeight + row] =
                                         i * kHeight + row < rows.rows() ? 1 : 0;
                                   AddGram({tile.data(), kHeight, columns}, own.data());
                                 }
                               }));
  const auto count = static_cast<double>(rows.rows());
  Matrix covariance(width, width);
  for (size_t j = 0; j < width; ++j) {
    for (size_t i = 0; i <= j; ++i)
      covariance(i, j) = (gram(i, j) - gram(i, width) / count * gram(j, width)) / (count - 1);
    found.means[j] += gram(j, width) / count;
    found.total_variance += covariance(j, j);
  }
  FITD_RETURN_IF_ERROR(CheckFinite(found.total_variance));
  found.axes = SymmetricEigen(covariance);
  return found;
}

absl::StatusOr<PrincipalAxes> FindLeadingAxes(const FeatureSource& rows, size_t count,
                                              const FitContext& context) {
  const Covariance covariance(rows);
  FITD_RETURN_IF_ERROR(CheckFinite(covariance.total()));
  Random random(context.seed);
  RowMajor basis(rows.features().size(),
                 std::min({count + kOversampling, rows.features().size(), rows.rows()}));
  for (double& value : basis.reshaped<Eigen::RowMajor>()) value = random.Uniform() - 0.5;
  EigenPairs pairs;
  double captured = 0;
  for (size_t pass = 1;; ++pass) {
    basis = Orthonormalize(std::move(basis));
    if (basis.cols() == 0) return covariance.WithAxes({});
    const RowMajor image = covariance.Times(basis);
    pairs = EigenOf(basis.transpose() * image);
    const double before = std::exchange(
        captured, View(pairs.values)
                      .head(std::min<Eigen::Index>(static_cast<Eigen::Index>(count), basis.cols()))
                      .sum());
    if (pass == kMostPasses || (pass > 2 && captured - before < 1e-4 * captured)) break;
    // Turned to the best axes so far, the columns are nearly orthogonal, so a weak one is not lost.
    basis = image * View(pairs.vectors);
    context.Checkpoint(static_cast<double>(pass) / kMostPasses);
  }
  Matrix vectors(basis.rows(), basis.cols());
  View(vectors).noalias() = basis * View(pairs.vectors);
  return covariance.WithAxes({std::move(pairs.values), std::move(vectors)});
}

}  // namespace fitd
