// The one problem behind both kinds of support vector machine. With a coefficient c for each row,
//
//   minimize  c'Kc / 2 - y'c + epsilon sum |c|   where   sum c = 0   and   low <= c <= high.
//
// For two classes, y is 1 or -1, epsilon is 0, and c lies between 0 and y C. For numbers, y is the
// target and c lies between -C and C. A row's score is Kc plus an intercept.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

namespace fitd {

struct DualVariable {
  double low;
  double high;
  double residual;  // y - Kc; so y, at the start.
  double value = 0;

  // The residual plus these is the rate at which the objective falls as the value rises, and at
  // which it rises as the value falls. At the optimum, the intercept is no less than any of the
  // former and no more than any of the latter.
  double RiseOffset(double epsilon) const {
    return value < high ? (value < 0 ? epsilon : -epsilon) : -HUGE_VAL;
  }
  double FallOffset(double epsilon) const {
    return value > low ? (value > 0 ? -epsilon : epsilon) : HUGE_VAL;
  }
  double Rise(double epsilon) const { return residual + RiseOffset(epsilon); }
  double Fall(double epsilon) const { return residual + FallOffset(epsilon); }

  bool is_free() const { return value != 0 && value != low && value != high; }
};

struct DualOptions {
  double epsilon = 0;
  double tolerance = 1e-3;  // For the largest Rise() less the smallest Fall().
  int64_t max_steps = 0;
  bool shrinking = true;
  size_t cache_bytes = 0;
  uint64_t seed = 0;
  // Takes how far the solver still is from the conditions of optimality, in units of `tolerance`.
  std::function<void(double)> progress = [](double) {};
};

struct DualResult {
  double intercept = 0;
  int64_t steps = 0;
  bool converged = true;
};

}  // namespace fitd
