// Minimizes a convex quadratic plus a weighted L1 norm. Coordinate descent finds which variables
// are zero, and conjugate gradients on the others remove the slowness that correlation gives it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/math/matrix.h"

namespace fitd {

// A convex quadratic, with a current point.
class Quadratic {
 public:
  virtual ~Quadratic() = default;
  // The first and second derivative in one variable.
  virtual double Slope(size_t variable) const = 0;
  virtual double Curvature(size_t variable) const = 0;
  virtual void Move(size_t variable, double step) = 0;
  // out = H v, on the rows and columns of the Hessian that `variables` lists.
  virtual void Multiply(std::span<const size_t> variables, std::span<const double> v,
                        std::span<double> out) const = 0;
};

// Holds its Hessian, so that no step depends on the number of rows behind it.
class DenseQuadratic : public Quadratic {
 public:
  // Takes the upper triangle, and the gradient at the current point.
  DenseQuadratic(Matrix hessian, std::vector<double> gradient);

  double Slope(size_t variable) const override { return gradient_[variable]; }
  double Curvature(size_t variable) const override { return hessian_(variable, variable); }
  void Move(size_t variable, double step) override;
  void Multiply(std::span<const size_t> variables, std::span<const double> v,
                std::span<double> out) const override;

 private:
  Matrix hessian_;
  std::vector<double> gradient_;
};

// l1 |x| + l2 x^2 / 2 on one variable, and how far from optimal its slope may stay.
struct Penalty {
  double l1 = 0;
  double l2 = 0;
  double tolerance = 0;

  // The distance from 0 to the subgradient at x, given the slope of all else.
  double Violation(double x, double slope) const;
};

struct DescentOptions {
  int64_t max_rounds = 1000;
  double slack = 1;  // Multiplies every tolerance.
};

struct DescentResult {
  bool converged;
  int64_t rounds;
};

// `x` must be the quadratic's current point; both end at the best point found.
DescentResult MinimizeWithPenalty(Quadratic& quadratic, std::span<const Penalty> penalties,
                                  std::span<double> x, const DescentOptions& options);

}  // namespace fitd
