#pragma once

#include <span>
#include <vector>

#include "engine/math/matrix.h"

namespace fitd {

// A smooth estimate of a function from a few of its values, with its uncertainty. The kernel is
// Matern's of order 5/2, with a length for each coordinate (Rasmussen and Williams, 2006, chapters
// 2 and 4).
class GaussianProcess {
 public:
  using Point = std::vector<double>;  // Each coordinate from 0 to 1.

  // Chooses the lengths and the noise by the marginal likelihood. Along a coordinate that is not
  // `ordered`, all different values are equally far apart. There is at least one point.
  GaussianProcess(std::vector<Point> points, std::vector<double> values, std::vector<bool> ordered);

  struct Guess {
    double mean;
    double deviation;
  };
  Guess At(const Point& point) const;

  // The expectation of max(0, level - the function's value).
  double ExpectedFallBelow(double level, const Point& point) const;

 private:
  double Correlation(const Point& a, const Point& b) const;
  // Returns the log of the marginal likelihood, up to a constant.
  double Condition();

  std::vector<Point> points_;
  std::vector<double> values_;  // Less `mean_`.
  std::vector<bool> ordered_;
  std::vector<double> lengths_;
  double noise_ = 1e-3;  // As a fraction of `variance_`.
  double mean_ = 0;
  double variance_ = 0;
  Matrix factor_;
  std::vector<double> weights_;
};

}  // namespace fitd
