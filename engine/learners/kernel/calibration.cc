#include "engine/learners/kernel/calibration.h"

#include <algorithm>
#include <cmath>

#include "engine/learners/fractions.h"
#include "engine/learners/kernel/scorer.h"
#include "engine/math/decompositions.h"
#include "engine/math/lbfgs.h"

namespace fitd {
namespace {

// The weighted mean log loss, of the slope (for scores in units of their size) and the intercept.
class PlattObjective : public ConvexObjective {
 public:
  explicit PlattObjective(std::span<const HeldOutScore> rows) : rows_(rows) {
    double counts[2] = {};
    for (const HeldOutScore& row : rows) {
      ++counts[row.positive];
      total_weight_ += row.weight;
      unit_ = std::max(unit_, std::abs(row.score));
    }
    labels_[0] = 1 / (counts[0] + 2);
    labels_[1] = (counts[1] + 1) / (counts[1] + 2);
  }

  double unit() const { return unit_; }

  double Evaluate(std::span<const double> x, std::span<double> gradient) override {
    double loss = 0;
    gradient[0] = gradient[1] = 0;
    for (const HeldOutScore& row : rows_) {
      const double fraction = row.weight / total_weight_;
      const double label = labels_[row.positive];
      const double z = x[0] * row.score / unit_ + x[1];
      loss += fraction * (std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z))) - label * z);
      const double miss = fraction * (Sigmoid()(z) - label);
      gradient[0] += miss * row.score / unit_;
      gradient[1] += miss;
    }
    return loss;
  }

  Curvature EstimateCurvature(std::span<const double> x) override {
    Matrix hessian(2, 2);
    for (const HeldOutScore& row : rows_) {
      const double score = row.score / unit_;
      const double estimate = Sigmoid{x[0], x[1]}(score);
      const double bend = row.weight / total_weight_ * estimate * (1 - estimate);
      hessian(0, 0) += bend * score * score;
      hessian(0, 1) += bend * score;
      hessian(1, 1) += bend;
    }
    factor_ = DampedCholeskyFactor(hessian);
    return {.complete = true, .steps_to_keep = 1};
  }

  void Precondition(std::span<double> v) const override { SolveFactored(factor_, v); }

 private:
  std::span<const HeldOutScore> rows_;
  double labels_[2];
  double total_weight_ = 0;
  double unit_ = 1;
  Matrix factor_;
};

}  // namespace

double Sigmoid::operator()(double score) const {
  return 1 / (1 + std::exp(-(slope * score + intercept)));
}

Sigmoid FitSigmoid(std::span<const HeldOutScore> rows) {
  PlattObjective objective(rows);
  double x[] = {0, 0};
  MinimizeLbfgs(objective, x, {.tolerance = 1e-7});
  return {x[0] / objective.unit(), x[1]};
}

// With r_ab the chance of a against b, it minimizes p'Qp = sum (r_ba p_a - r_ab p_b)^2 where
// sum p = 1. So Qp is constant, and so is (Q + 11')p, whose matrix is positive definite.
void CouplePairs(std::span<const double> predicted, std::span<double> probabilities) {
  const size_t classes = probabilities.size();
  if (classes == 2) {
    probabilities[0] = 1 - predicted[0];
    probabilities[1] = predicted[0];
    return;
  }
  Matrix q(classes, classes);
  for (size_t b = 0; b < classes; ++b) {
    q(b, b) = 1;
    for (size_t a = 0; a < b; ++a) {
      const double later = std::clamp(predicted[PairNumber(a, b)], 1e-7, 1 - 1e-7);
      q(a, a) += later * later;
      q(b, b) += (1 - later) * (1 - later);
      q(a, b) = 1 - later * (1 - later);
    }
  }
  std::ranges::fill(probabilities, 1);
  SolveFactored(DampedCholeskyFactor(q), probabilities);
  for (double& probability : probabilities) probability = std::max(probability, 0.0);
  ScaleToFractions(probabilities);
}

}  // namespace fitd
