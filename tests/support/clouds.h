// Random points with targets, for the learners that compare rows.
#pragma once

#include <cmath>

#include "tests/support/problem.h"

namespace fitd {

// Normal dense features, then words that a quarter of the rows have. The targets, or the classes'
// scores, are noisy bends of the features.
inline Problem Cloud(size_t rows, size_t dense, size_t words, uint64_t seed,
                     Task task = Task::kRegression, size_t outputs = 1) {
  Random random(seed);
  Problem problem;
  problem.task = task;
  problem.outputs = outputs;
  for (size_t j = 0; j < dense + words; ++j) {
    std::vector<double> values(rows);
    for (double& value : values) {
      value = j < dense ? random.Normal() : random.Below(4) == 0 ? 0.25 * (1 + random.Below(8)) : 0;
    }
    problem.Add({.name = fmt::format("x{}", j),
                 .kind = j < dense ? FeatureKind::kNumber : FeatureKind::kCount,
                 .sparse = j >= dense},
                std::move(values));
  }
  problem.Compress();
  std::vector<double> scores(outputs * rows);
  for (size_t i = 0; i < scores.size(); ++i) {
    const auto x = [&](size_t j) {
      return problem.columns[(i / rows + j) % (dense + words)][i % rows];
    };
    scores[i] = x(0) + std::sin(2 * x(1)) + 0.5 * random.Normal();
  }
  if (task == Task::kRegression) {
    problem.targets = std::move(scores);
    return problem;
  }
  problem.classes.assign(rows, 0);
  for (size_t i = rows; i < scores.size(); ++i) {
    int32_t& best = problem.classes[i % rows];
    if (scores[i] > scores[best * rows + i % rows]) best = static_cast<int32_t>(i / rows);
  }
  return problem;
}

inline void AddRandomWeights(Problem& problem) {
  Random random(9);
  for (size_t row = 0; row < problem.rows(); ++row)
    problem.weights.push_back(0.5 + 2 * random.Uniform());
}

// The sum over all features of term(a's value, b's value), times the feature's weight in `b`.
template <typename Term>
double SumOverFeatures(const Problem& a, size_t a_row, const Problem& b, size_t b_row, Term term) {
  double sum = 0;
  for (size_t j = 0; j < a.columns.size(); ++j) {
    sum += b.infos[j].weight * term(a.columns[j][a_row], b.columns[j][b_row]);
  }
  return sum;
}

inline double SquaredDifference(double a, double b) { return (a - b) * (a - b); }

}  // namespace fitd
