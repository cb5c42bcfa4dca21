#include "engine/math/svd.h"

#include <Eigen/SVD>

#include "engine/math/eigen_views.h"

namespace fitd {

EigenPairs EigenOfGram(const Matrix& a) {
  const Eigen::BDCSVD<Eigen::MatrixXd> svd(View(a), Eigen::ComputeThinV);
  const size_t count = std::min(a.rows(), a.columns());
  EigenPairs pairs{std::vector<double>(count), Matrix(a.columns(), count)};
  View(pairs.values) = svd.singularValues().cwiseAbs2();
  View(pairs.vectors) = svd.matrixV();
  return pairs;
}

}  // namespace fitd
