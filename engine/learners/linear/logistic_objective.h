// The objective of logistic regression, with its gradient and curvature.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/learners/linear/design_tiles.h"
#include "engine/learners/row_weights.h"
#include "engine/math/lbfgs.h"
#include "engine/math/matrix.h"

namespace fitd {

struct LogisticProblem {
  std::span<const int32_t> classes;  // Each row's, from 0.
  const RowWeights& weights;
  size_t scores;
  // If true, class 0 scores 0 and score k belongs to class k + 1. Else each class has a score, and
  // since only their differences matter, each term's coefficients are kept summing to 0.
  bool reference_class;
  std::vector<double> penalties;  // For each term.
};

// The stride of a sample that is large enough to stand in for all `rows` at first.
size_t SampleStride(size_t rows, size_t variables);

// The weighted mean of -log softmax(scores)[class], plus half of each squared coefficient times its
// term's penalty. The variables are all coefficients of one score, then of the next. Rows are
// worked in T, and summed in double beyond a tile.
template <typename T>
class LogisticObjective : public ConvexObjective {
 public:
  // The loss covers every `stride`th tile. The arguments must outlive this.
  LogisticObjective(const DesignTiles<T>& tiles, const LogisticProblem& problem, size_t stride = 1);

  // One pass over the rows.
  double Evaluate(std::span<const double> x, std::span<double> gradient) override;

  // The most that is affordable of: the Hessian, each score's own block of it, and its diagonal.
  // The first two come from a sample, which doubles with each call: being asked again is a sign
  // that it was too small.
  Curvature EstimateCurvature(std::span<const double> x) override;
  void Precondition(std::span<double> v) const override;

  // The upper triangle of the Hessian over every `stride`th tile.
  Matrix Hessian(std::span<const double> x, size_t stride) const;

  // The most that adding `step` to the variables changes any score of any row.
  double LargestChange(std::span<const double> step) const;

 private:
  class Pass;

  size_t variables() const { return problem_.scores * tiles_.terms(); }
  // Sums `width` values over every `stride`th tile at x, and divides them by those tiles' weight.
  // visit(pass, sums) adds one tile's part. The mean loss follows them in the result.
  template <typename Visit>
  std::vector<double> MeanOverTiles(std::span<const double> x, size_t stride, size_t width,
                                    Visit visit) const;
  // The upper triangle of each score's own block of the Hessian.
  std::vector<Matrix> OwnBlocks(std::span<const double> x, size_t stride) const;
  void EstimateDiagonal(std::span<const double> x);
  void RemoveCommonScore(std::span<double> v) const;

  const DesignTiles<T>& tiles_;
  const LogisticProblem& problem_;
  size_t stride_;
  size_t evaluations_ = 0;
  // How many times the Hessian, and its blocks alone, have been estimated.
  size_t whole_estimates_ = 0;
  size_t block_estimates_ = 0;

  // The estimate of curvature: the Cholesky factors of blocks along the Hessian's diagonal. If
  // there are none, its diagonal once each term is centered on its mean under the rows' curvatures.
  std::vector<Matrix> factors_;
  std::vector<double> means_;
  std::vector<double> diagonal_;
};

extern template class LogisticObjective<float>;
extern template class LogisticObjective<double>;

}  // namespace fitd
