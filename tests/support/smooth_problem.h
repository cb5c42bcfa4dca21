// A smooth regression problem whose truth is known.
#pragma once

#include "tests/support/problem.h"

namespace fitd {

// The target is sin(x) + x * z, with `noise`.
inline Problem Wavy(size_t rows, double noise, uint64_t seed) {
  Random random(seed);
  Problem problem;
  std::vector<double> x(rows);
  std::vector<double> z(rows);
  for (size_t row = 0; row < rows; ++row) {
    x[row] = 6 * random.Uniform();
    z[row] = random.Uniform();
    problem.targets.push_back(std::sin(x[row]) + x[row] * z[row] + noise * random.Normal());
  }
  problem.Add({"x"}, x);
  problem.Add({"z"}, z);
  return problem;
}

inline double ErrorOnWavy(const FitResult& fit) {
  const Problem truth = Wavy(2000, 0, 99);
  const std::vector<double> predictions = PredictAll(*fit.model, truth);
  double sum = 0;
  for (size_t row = 0; row < truth.rows(); ++row)
    sum += std::pow(predictions[row] - truth.targets[row], 2);
  return std::sqrt(sum / 2000);
}

}  // namespace fitd
