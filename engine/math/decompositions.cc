#include "engine/math/decompositions.h"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/math/eigen_views.h"

namespace fitd {
namespace {

// Reflects rows [top, top + height) of the columns from `column` on, so that `column` is zero below
// `top`.
void ZeroBelow(Matrix& r, size_t column, size_t top, size_t height) {
  auto v = View(&r(top, column), height);
  const double length = std::copysign(v.norm(), v[0]);
  v[0] += length;
  const double half_square = length * v[0];  // v'v / 2
  for (size_t j = column + 1; j < r.columns(); ++j) {
    auto other = View(&r(top, j), height);
    other -= (v.dot(other) / half_square) * v;
  }
  v.setZero();
  v[0] = -length;
}

}  // namespace

Matrix QrFactor(Matrix a) {
  Eigen::Ref<Eigen::MatrixXd> storage = View(a);
  const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> in_place(storage);
  Matrix r(std::min(a.rows(), a.columns()), a.columns());
  for (size_t j = 0; j < r.columns(); ++j) {
    std::copy_n(a.column(j).begin(), std::min(j + 1, r.rows()), r.column(j).begin());
  }
  return r;
}

std::optional<Matrix> CholeskyFactor(Matrix a, std::optional<double> max_condition) {
  const size_t size = a.rows();
  std::vector<double> roots(size);
  for (size_t j = 0; j < size; ++j) {
    if (!(a(j, j) > 0) || !std::isfinite(a(j, j))) return std::nullopt;
    roots[j] = std::sqrt(a(j, j));
    // Eigen is faster on the lower triangle.
    for (size_t i = 0; i < j; ++i) a(j, i) = a(i, j) / roots[i] / roots[j];
    a(j, j) = 1;
  }
  Eigen::Ref<Eigen::MatrixXd> storage = View(a);
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> in_place(storage);
  if (in_place.info() != Eigen::Success) return std::nullopt;
  if (max_condition && !(in_place.rcond() * *max_condition >= 1)) return std::nullopt;
  for (size_t j = 0; j < size; ++j) {
    for (size_t i = 0; i < j; ++i) a(i, j) = std::exchange(a(j, i), 0) * roots[j];
    a(j, j) *= roots[j];
  }
  return a;
}

Matrix DampedCholeskyFactor(const Matrix& a) {
  for (int exponent = -13; exponent < 2; exponent += 2) {
    Matrix damped = a;
    View(damped).diagonal() *= 1 + std::pow(10, exponent);
    if (std::optional<Matrix> r = CholeskyFactor(std::move(damped))) return *std::move(r);
  }
  Matrix identity(a.rows(), a.rows());
  View(identity).diagonal().setOnes();
  return identity;
}

void SolveUpper(const Matrix& r, std::span<double> b) {
  for (size_t j = b.size(); j-- > 0;) {
    b[j] /= r(j, j);
    View(b.first(j)) -= b[j] * View(r.column(j).first(j));
  }
}

void SolveUpperTransposed(const Matrix& r, std::span<double> b) {
  // Leading zeros stay zero, which saves two thirds of the work of inverting R.
  const size_t first =
      std::find_if(b.begin(), b.end(), [](double v) { return v != 0; }) - b.begin();
  for (size_t j = first; j < b.size(); ++j) {
    const double known =
        View(r.column(j).subspan(first, j - first)).dot(View(b.subspan(first, j - first)));
    b[j] = (b[j] - known) / r(j, j);
  }
}

void SolveFactored(const Matrix& r, std::span<double> b) {
  SolveUpperTransposed(r, b);
  SolveUpper(r, b);
}

std::vector<size_t> KeepIndependentColumns(Matrix& r, std::span<const double> noise) {
  std::vector<size_t> kept;
  std::vector<double> nearest;
  for (size_t j = 0; j < noise.size() && kept.size() < r.rows(); ++j) {
    const size_t rank = kept.size();
    const size_t height = std::min(j + 1, r.rows()) - rank;
    nearest.assign(r.column(j).begin(), r.column(j).begin() + static_cast<ptrdiff_t>(rank));
    SolveUpper(r, nearest);
    double reach = noise[j];
    for (size_t k = 0; k < rank; ++k) reach += std::abs(nearest[k]) * noise[kept[k]];
    if (!(View(&r(rank, j), height).norm() > reach)) continue;
    if (rank < j) {
      ZeroBelow(r, j, rank, height);
      View(r.column(rank)) = View(r.column(j));
    }
    kept.push_back(j);
  }
  return kept;
}

}  // namespace fitd
