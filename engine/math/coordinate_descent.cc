#include "engine/math/coordinate_descent.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/base/cancellation.h"

namespace fitd {
namespace {

double Dot(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

class Descent {
 public:
  Descent(Quadratic& quadratic, std::span<const Penalty> penalties, std::span<double> x,
          double slack)
      : quadratic_(quadratic), penalties_(penalties), x_(x), slack_(slack) {}

  // Minimizes over each of `variables` in turn. Returns whether all were within tolerance already.
  bool Sweep(std::span<const size_t> variables) {
    bool settled = true;
    for (const size_t j : variables) {
      const Penalty& penalty = penalties_[j];
      const double curvature = quadratic_.Curvature(j);
      if (!(curvature + penalty.l2 > 0)) continue;
      const double slope = quadratic_.Slope(j);
      settled = settled && penalty.Violation(x_[j], slope) <= slack_ * penalty.tolerance;
      const double pull = curvature * x_[j] - slope;
      const double shrunk =
          std::abs(pull) > penalty.l1 ? pull - std::copysign(penalty.l1, pull) : 0;
      MoveTo(j, shrunk / (curvature + penalty.l2));
    }
    return settled;
  }

  std::vector<size_t> Support() const {
    std::vector<size_t> support;
    for (size_t j = 0; j < x_.size(); ++j) {
      if (x_[j] != 0) support.push_back(j);
    }
    return support;
  }

  // While no sign changes, the objective is a quadratic in the nonzero variables. Runs conjugate
  // gradients on it, with the diagonal as preconditioner. A variable that reaches 0 stays there,
  // and the directions start afresh.
  void Polish(std::span<const size_t> support, int64_t max_steps) {
    const size_t size = support.size();
    std::vector<double> point(size);
    std::vector<double> residual(size);
    std::vector<double> inverse_diagonal(size);
    for (size_t i = 0; i < size; ++i) {
      const size_t j = support[i];
      const Penalty& penalty = penalties_[j];
      const double diagonal = quadratic_.Curvature(j) + penalty.l2;
      point[i] = x_[j];
      residual[i] = -quadratic_.Slope(j) - penalty.l2 * x_[j] - std::copysign(penalty.l1, x_[j]);
      inverse_diagonal[i] = diagonal > 0 ? 1 / diagonal : 0;
    }
    std::vector<double> direction(size);
    std::vector<double> product(size);
    double previous = std::numeric_limits<double>::infinity();
    for (int64_t step = 0; step < max_steps; ++step) {
      ThrowIfCancelled();
      double length = 0;  // Of the residual, squared, in the preconditioner's norm.
      bool settled = true;
      for (size_t i = 0; i < size; ++i) {
        if (inverse_diagonal[i] == 0) continue;
        length += residual[i] * residual[i] * inverse_diagonal[i];
        settled &= std::abs(residual[i]) <= 0.1 * slack_ * penalties_[support[i]].tolerance;
      }
      if (settled) break;
      for (size_t i = 0; i < size; ++i) {
        direction[i] = residual[i] * inverse_diagonal[i] + length / previous * direction[i];
      }
      previous = length;
      quadratic_.Multiply(support, direction, product);
      for (size_t i = 0; i < size; ++i) product[i] += penalties_[support[i]].l2 * direction[i];
      const double curvature = Dot(direction, product);
      const auto [reach, blocker] = ReachBeforeZero(support, point, direction);
      const double distance = curvature > 0 ? std::min(length / curvature, reach) : reach;
      if (!std::isfinite(distance)) break;
      for (size_t i = 0; i < size; ++i) {
        point[i] += distance * direction[i];
        residual[i] -= distance * product[i];
      }
      if (distance == reach) {
        point[blocker] = inverse_diagonal[blocker] = 0;
        previous = std::numeric_limits<double>::infinity();
      }
    }
    for (size_t i = 0; i < size; ++i) MoveTo(support[i], point[i]);
  }

 private:
  void MoveTo(size_t j, double value) {
    if (value == x_[j]) return;
    quadratic_.Move(j, value - x_[j]);
    x_[j] = value;
  }

  // How far along `direction` the first variable with an L1 penalty reaches 0, and which it is.
  std::pair<double, size_t> ReachBeforeZero(std::span<const size_t> support,
                                            std::span<const double> point,
                                            std::span<const double> direction) const {
    std::pair<double, size_t> first{std::numeric_limits<double>::infinity(), 0};
    for (size_t i = 0; i < support.size(); ++i) {
      if (penalties_[support[i]].l1 == 0 || !(point[i] * direction[i] < 0)) continue;
      first = std::min(first, {-point[i] / direction[i], i});
    }
    return first;
  }

  Quadratic& quadratic_;
  std::span<const Penalty> penalties_;
  std::span<double> x_;
  double slack_;
};

}  // namespace

DenseQuadratic::DenseQuadratic(Matrix hessian, std::vector<double> gradient)
    : hessian_(std::move(hessian)), gradient_(std::move(gradient)) {
  for (size_t j = 0; j < hessian_.columns(); ++j) {
    for (size_t i = 0; i < j; ++i) hessian_(j, i) = hessian_(i, j);
  }
}

void DenseQuadratic::Move(size_t variable, double step) {
  const std::span<const double> column = hessian_.column(variable);
  for (size_t i = 0; i < gradient_.size(); ++i) gradient_[i] += step * column[i];
}

void DenseQuadratic::Multiply(std::span<const size_t> variables, std::span<const double> v,
                              std::span<double> out) const {
  std::vector<double> whole(gradient_.size());
  for (size_t i = 0; i < variables.size(); ++i) whole[variables[i]] = v[i];
  for (size_t i = 0; i < variables.size(); ++i) out[i] = Dot(whole, hessian_.column(variables[i]));
}

double Penalty::Violation(double x, double slope) const {
  return x == 0 ? std::max(std::abs(slope) - l1, 0.0)
                : std::abs(slope + l2 * x + std::copysign(l1, x));
}

DescentResult MinimizeWithPenalty(Quadratic& quadratic, std::span<const Penalty> penalties,
                                  std::span<double> x, const DescentOptions& options) {
  // They are cheaper than conjugate gradients at clearing out the many variables that belong at 0.
  constexpr int kSweepsOfSupport = 3;
  constexpr int64_t kMaxPolishSteps = 200;
  Descent descent(quadratic, penalties, x, options.slack);
  std::vector<size_t> all(x.size());
  std::iota(all.begin(), all.end(), 0);
  for (int64_t round = 1; round <= options.max_rounds; ++round) {
    ThrowIfCancelled();
    if (descent.Sweep(all)) return {true, round};
    for (int sweep = 0; sweep < kSweepsOfSupport; ++sweep) descent.Sweep(descent.Support());
    // Early on, the support is still wrong and not worth solving exactly.
    descent.Polish(descent.Support(), std::min(10 * round, kMaxPolishSteps));
  }
  return {false, options.max_rounds};
}

}  // namespace fitd
