// Minimizes smooth convex functions by L-BFGS around the objective's own estimate of its Hessian
// (Nocedal and Wright, Numerical Optimization, section 7.2). With an exact estimate that is renewed
// at every step, this is Newton's method.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace fitd {

class ConvexObjective {
 public:
  virtual ~ConvexObjective() = default;

  // Returns the value at x, and writes the gradient.
  virtual double Evaluate(std::span<const double> x, std::span<double> gradient) = 0;

  struct Curvature {
    // Whether the estimate has all of the Hessian's entries, so that older steps add nothing to it.
    bool complete;
    int64_t steps_to_keep;  // How many steps it must serve to repay its cost.
  };
  // Estimates the Hessian at x by a positive definite M.
  virtual Curvature EstimateCurvature(std::span<const double> x) = 0;

  // Replaces v by M^-1 v.
  virtual void Precondition(std::span<double> v) const = 0;
};

struct LbfgsOptions {
  int64_t max_iterations = 100;
  // Converged means that no entry of the gradient g exceeds this, and nor does the estimated Newton
  // decrement sqrt(g' H^-1 g). The value then lies about tolerance^2 / 2 above the minimum.
  double tolerance = 1e-4;
  // Once converged, go on towards this smaller decrement for as long as each step halves it.
  double polish_to = 1;
  // The relative rounding error of the objective's value.
  double value_noise = 1e-14;
  // Takes the fraction of the way to convergence, which never falls.
  std::function<void(double)> progress = [](double) {};
};

struct LbfgsResult {
  enum class Outcome { kConverged, kIterationLimit, kStalled };
  Outcome outcome;
  int64_t iterations;
  double value;
};

// Starts from x, where the objective must be finite, and leaves the best point found in it.
LbfgsResult MinimizeLbfgs(ConvexObjective& objective, std::span<double> x,
                          const LbfgsOptions& options);

}  // namespace fitd
