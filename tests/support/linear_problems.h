// Problems for the linear learners, and the conditions for their optimum.
#pragma once

#include <cmath>
#include <map>

#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {

inline auto IsWarning(const std::string& reason, const std::string& words) {
  return testing::AllOf(testing::Field(&Warning::reason, reason),
                        testing::Field(&Warning::message, testing::HasSubstr(words)));
}

inline double Statistic(const FitResult& fit, const std::string& name) {
  return std::map(fit.report.statistics.begin(), fit.report.statistics.end()).at(name);
}

inline void AddStandardized(Problem& problem, std::string name, std::vector<double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double variance = 0;
  for (const double value : values) variance += (value - mean) * (value - mean) / count;
  for (double& value : values) value = (value - mean) / std::sqrt(variance);
  problem.Add({.name = std::move(name), .center = mean, .scale = std::sqrt(variance)},
              std::move(values));
}

// Correlated numbers and then rare indicators; with classes from noisy linear scores, or with one
// target if `classes` is 0.
inline Problem Synthetic(size_t rows, size_t numbers, size_t indicators, size_t classes) {
  Random random(rows);
  Problem problem;
  std::vector<double> common(rows);
  for (double& value : common) value = random.Normal();
  for (size_t j = 0; j < numbers + indicators; ++j) {
    std::vector<double> values = common;
    for (double& value : values) {
      value = j < numbers ? value + 3 * random.Uniform() : (random.Below(100) == 0 ? 1 : 0);
    }
    problem.Add({fmt::format("x{}", j)}, std::move(values));
  }
  problem.task = classes == 0 ? Task::kRegression : Task::kClassification;
  problem.outputs = std::max<size_t>(classes, 1);
  std::vector<double> scores(problem.outputs);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t k = 0; k < scores.size(); ++k) {
      scores[k] = problem.columns[k % problem.columns.size()][row] + random.Normal();
    }
    if (classes == 0) {
      problem.targets.push_back(scores[0]);
    } else {
      problem.classes.push_back(
          static_cast<int32_t>(std::ranges::max_element(scores) - scores.begin()));
    }
  }
  return problem;
}

inline void AddWeights(Problem& problem) {
  for (size_t row = 0; row < problem.rows(); ++row) {
    problem.weights.push_back(0.5 + static_cast<double>(row % 4));
  }
}

// Makes the last `count` features sparse. They must not be negative.
inline void MakeSparse(Problem& problem, size_t count) {
  for (FeatureInfo& info : std::span(problem.infos).last(count)) {
    info.kind = FeatureKind::kCount;
    info.sparse = true;
  }
  problem.Compress();
}

// The largest derivative of the documented objective, divided by the total weight, from the model's
// own answers. For both losses it is X' w (answer - truth), plus the penalty's slope / C. It is 0
// at the optimum and nowhere else. With l1 * |slope| added, it is the subgradient nearest to 0.
inline double LargestDerivative(const FitResult& fit, const Problem& problem, double c = INFINITY,
                                double l1 = 0) {
  const std::vector<double> predictions = PredictAll(*fit.model, problem);
  const size_t rows = problem.rows();
  const size_t terms = problem.columns.size() + 1;
  std::vector<double> errors(rows);
  double largest = 0;
  for (size_t first = 0; first < fit.report.coefficients.size(); first += terms) {
    const size_t output = fit.report.coefficients[first].output;
    double total = 0;
    for (size_t row = 0; row < rows; ++row) {
      const double weight = problem.weights.empty() ? 1 : problem.weights[row];
      const double ground_truth = problem.classes.empty()
                                      ? problem.targets[output * rows + row]
                                      : static_cast<size_t>(problem.classes[row]) == output;
      errors[row] = weight * (predictions[row * problem.outputs + output] - ground_truth);
      total += weight;
    }
    largest =
        std::max(largest, std::abs(std::accumulate(errors.begin(), errors.end(), 0.0)) / total);
    for (size_t term = 1; term < terms; ++term) {
      const double sum =
          std::inner_product(errors.data(), errors.data() + rows, problem.columns[term - 1].data(),
                             fit.report.coefficients[first + term].estimate / c);
      const double slope = fit.report.coefficients[first + term].estimate;
      largest = std::max(largest, slope == 0 ? std::abs(sum) / total - l1
                                             : std::abs(sum / total + std::copysign(l1, slope)));
    }
  }
  return largest;
}

}  // namespace fitd
