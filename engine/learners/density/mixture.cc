#include "engine/learners/density/mixture.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/learners/density/density_model.h"
#include "engine/math/decompositions.h"
#include "engine/math/eigen_views.h"
#include "engine/math/ordered_sum.h"

namespace fitd {
namespace {

constexpr size_t kBlockRows = 256;

// A row for each point, less a mean.
Eigen::MatrixXd Centered(const Points& points, size_t begin, size_t end,
                         std::span<const double> mean) {
  const Eigen::Map<const Eigen::MatrixXd> block(points[begin].dense.data(),
                                                static_cast<Eigen::Index>(points.dims()),
                                                static_cast<Eigen::Index>(end - begin));
  return (block.colwise() - View(mean)).transpose();
}

// Each component's sums over its rows, about its present mean so that they do not cancel: the
// weight, the deviations, and their squares or products.
class Moments {
 public:
  using Weigher = absl::FunctionRef<double(size_t begin, size_t end, Matrix& memberships)>;

  // weigh() returns the block's log likelihood.
  Moments(const Points& points, const Matrix& means, bool products, Weigher weigh)
      : dims_(points.dims()),
        columns_(products ? dims_ : 1),
        stride_(1 + dims_ + dims_ * columns_) {
    sums_ =
        OrderedSum(BlockCount(points.size(), kBlockRows), means.columns() * stride_ + 1,
                   [&](size_t first, size_t last, std::span<double> own) {
                     for (size_t begin = first * kBlockRows;
                          begin < std::min(points.size(), last * kBlockRows); begin += kBlockRows) {
                       const size_t end = std::min(points.size(), begin + kBlockRows);
                       Matrix memberships(end - begin, means.columns());
                       own.back() += weigh(begin, end, memberships);
                       for (size_t k = 0; k < means.columns(); ++k) {
                         Add(Centered(points, begin, end, means.column(k)), memberships.column(k),
                             own.subspan(k * stride_, stride_));
                       }
                     }
                   });
  }

  double log_likelihood() const { return sums_.back(); }
  double Weight(size_t k) const { return sums_[k * stride_]; }
  Eigen::VectorXd Shift(size_t k) const { return View(&sums_[k * stride_ + 1], dims_) / Weight(k); }

  // About the shifted mean.
  Matrix Covariance(size_t k) const {
    const auto first = sums_.begin() + static_cast<ptrdiff_t>(k * stride_ + 1 + dims_);
    Matrix covariance(dims_, columns_, {first, first + static_cast<ptrdiff_t>(dims_ * columns_)});
    const Eigen::VectorXd shift = Shift(k);
    View(covariance) /= Weight(k);
    View(covariance) -= columns_ == 1 ? Eigen::MatrixXd(shift.cwiseAbs2())
                                      : Eigen::MatrixXd(shift * shift.transpose());
    return covariance;
  }

 private:
  void Add(const Eigen::MatrixXd& centered, std::span<const double> fractions,
           std::span<double> own) const {
    const Eigen::MatrixXd weighted = View(fractions).asDiagonal() * centered;
    own[0] += View(fractions).sum();
    View(own.subspan(1, dims_)) += weighted.colwise().sum();
    Eigen::Map<Eigen::MatrixXd> second(&own[1 + dims_], centered.cols(),
                                       static_cast<Eigen::Index>(columns_));
    if (columns_ == 1) {
      second += weighted.cwiseProduct(centered).colwise().sum().transpose();
    } else {
      second.noalias() += weighted.transpose() * centered;
    }
  }

  size_t dims_;
  size_t columns_;
  size_t stride_;
  std::vector<double> sums_;
};

double& Diagonal(Matrix& matrix, size_t j) { return matrix(j, matrix.columns() == 1 ? 0 : j); }

Matrix Whitener(Matrix covariance, double floor) {
  const size_t dims = covariance.rows();
  for (size_t j = 0; j < dims; ++j)
    Diagonal(covariance, j) = std::max(Diagonal(covariance, j), 0.0) + floor;
  if (covariance.columns() == 1) {
    View(covariance) = View(covariance).cwiseSqrt().cwiseInverse();
    return covariance;
  }
  const Matrix factor = DampedCholeskyFactor(covariance);
  Matrix inverse(dims, dims);
  for (size_t j = 0; j < dims; ++j) {
    inverse(j, j) = 1;
    SolveUpper(factor, inverse.column(j).first(j + 1));
  }
  return inverse;
}

Mixture Maximize(const Moments& moments, const Matrix& means, size_t rows,
                 const MixtureOptions& options) {
  std::vector<size_t> order(means.columns());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t k) { return !(moments.Weight(k) > 1e-6); });
  std::ranges::stable_sort(order, std::greater(), [&](size_t k) { return moments.Weight(k); });
  Mixture mixture{.means = Matrix(means.rows(), order.size())};
  std::vector<Matrix> covariances;
  for (const size_t k : order) {
    View(mixture.means.column(mixture.size())) = View(means.column(k)) + moments.Shift(k);
    mixture.weights.push_back(moments.Weight(k) / static_cast<double>(rows));
    Matrix& covariance = covariances.emplace_back(moments.Covariance(k));
    if (options.covariance == CovarianceType::kSpherical)
      View(covariance).setConstant(View(covariance).mean());
  }
  if (options.covariance == CovarianceType::kTied) {
    Matrix shared(means.rows(), means.rows());
    for (size_t k = 0; k < order.size(); ++k)
      View(shared) += mixture.weights[k] * View(covariances[k]);
    std::ranges::fill(covariances, shared);
  }
  for (Matrix& covariance : covariances)
    mixture.whiteners.push_back(Whitener(std::move(covariance), options.floor));
  return mixture;
}

}  // namespace

std::vector<double> Mixture::Weigh(const Points& points, size_t begin, size_t end,
                                   Matrix& memberships) const {
  auto logs = View(memberships);
  for (size_t k = 0; k < size(); ++k) {
    const Eigen::MatrixXd centered = Centered(points, begin, end, means.column(k));
    const auto whitener = View(whiteners[k]);
    const bool diagonal = whitener.cols() == 1;
    const Eigen::MatrixXd white = diagonal
                                      ? Eigen::MatrixXd(centered * whitener.col(0).asDiagonal())
                                      : Eigen::MatrixXd(centered * whitener);
    const double log_determinant =
        diagonal ? whitener.array().log().sum() : whitener.diagonal().array().log().sum();
    const double constant =
        std::log(weights[k]) + log_determinant - static_cast<double>(points.dims()) * kLogTwoPi / 2;
    logs.col(static_cast<Eigen::Index>(k)) =
        constant - white.rowwise().squaredNorm().array().min(1e300) / 2;
  }
  std::vector<double> densities(end - begin);
  View(densities) = logs.rowwise().maxCoeff();
  // The floor keeps the products that follow clear of subnormal numbers, which are slow.
  logs = (logs.colwise() - View(densities)).array().max(-200.0).exp();
  const Eigen::ArrayXd totals = logs.rowwise().sum();
  logs.array().colwise() /= totals;
  View(densities).array() += totals.log();
  return densities;
}

MixtureFit FitMixture(const Points& points, const Matrix& centers, std::span<const int32_t> labels,
                      const MixtureOptions& options, absl::FunctionRef<void(double)> progress) {
  const bool products =
      options.covariance == CovarianceType::kFull || options.covariance == CovarianceType::kTied;
  const Moments start(points, centers, products,
                      [&](size_t begin, size_t end, Matrix& memberships) {
                        for (size_t row = begin; row < end; ++row)
                          memberships(row - begin, labels[row]) = 1;
                        return 0.0;
                      });
  MixtureFit fit{Maximize(start, centers, points.size(), options)};
  Mixture& mixture = fit.mixture;
  while (!fit.converged && std::ssize(fit.log_likelihoods) < options.max_rounds) {
    const Moments moments(points, mixture.means, products,
                          [&](size_t begin, size_t end, Matrix& memberships) {
                            return View(mixture.Weigh(points, begin, end, memberships)).sum();
                          });
    const double likelihood = moments.log_likelihood() / static_cast<double>(points.size());
    fit.converged = !fit.log_likelihoods.empty() &&
                    std::abs(likelihood - fit.log_likelihoods.back()) <= options.tolerance;
    fit.log_likelihoods.push_back(likelihood);
    mixture = Maximize(moments, mixture.means, points.size(), options);
    progress(static_cast<double>(fit.log_likelihoods.size()) /
             static_cast<double>(options.max_rounds));
  }
  for (Matrix& whitener : mixture.whiteners) {
    double sharpest = 0;
    for (size_t j = 0; j < points.dims(); ++j) sharpest = std::max(sharpest, Diagonal(whitener, j));
    fit.collapsed += 3 * options.floor * sharpest * sharpest > 1 ? 1 : 0;
  }
  return fit;
}

}  // namespace fitd
