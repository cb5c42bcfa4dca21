#include "engine/math/symmetric_eigen.h"

#include <Eigen/Eigenvalues>

#include "engine/math/eigen_views.h"

namespace fitd {

EigenPairs SymmetricEigen(const Matrix& a) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(View(a).transpose());
  EigenPairs pairs{std::vector<double>(a.rows()), Matrix(a.rows(), a.rows())};
  View(pairs.values) = solver.eigenvalues().reverse();
  View(pairs.vectors) = solver.eigenvectors().rowwise().reverse();
  return pairs;
}

}  // namespace fitd
