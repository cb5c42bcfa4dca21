#include "engine/math/gaussian_process.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/math/decompositions.h"

namespace fitd {

GaussianProcess::GaussianProcess(std::vector<Point> points, std::vector<double> values,
                                 std::vector<bool> ordered)
    : points_(std::move(points)),
      values_(std::move(values)),
      ordered_(std::move(ordered)),
      lengths_(ordered_.size(), 0.4),
      mean_(std::reduce(values_.begin(), values_.end()) / static_cast<double>(values_.size())) {
  for (double& value : values_) value -= mean_;
  double best = Condition();
  const auto choose = [&](double& setting, std::initializer_list<double> choices) {
    for (const double choice : choices) {
      const double before = std::exchange(setting, choice);
      const double likelihood = choice == before ? best : Condition();
      if (likelihood <= best) setting = before;
      best = std::max(best, likelihood);
    }
  };
  for (int pass = 0; pass < 2; ++pass) {
    for (double& length : lengths_) choose(length, {0.06, 0.12, 0.22, 0.4, 0.8, 2});
    choose(noise_, {1e-6, 1e-3, 0.03, 0.3});
  }
  Condition();
}

double GaussianProcess::Correlation(const Point& a, const Point& b) const {
  double square = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const double gap = (ordered_[i] || a[i] == b[i] ? a[i] - b[i] : 0.5) / lengths_[i];
    square += gap * gap;
  }
  const double distance = std::sqrt(5 * square);
  return (1 + distance + distance * distance / 3) * std::exp(-distance);
}

// The variance that is likeliest for given correlations K is y'K^-1 y / n.
double GaussianProcess::Condition() {
  const size_t count = points_.size();
  Matrix correlations(count, count);
  for (size_t j = 0; j < count; ++j) {
    for (size_t i = 0; i < j; ++i) correlations(i, j) = Correlation(points_[i], points_[j]);
    correlations(j, j) = 1 + noise_;
  }
  factor_ = DampedCholeskyFactor(correlations);
  weights_ = values_;
  SolveFactored(factor_, weights_);
  variance_ = std::max(std::inner_product(values_.begin(), values_.end(), weights_.begin(), 0.0) /
                           static_cast<double>(count),
                       1e-300);
  double likelihood = -0.5 * static_cast<double>(count) * std::log(variance_);
  for (size_t i = 0; i < count; ++i) likelihood -= std::log(factor_(i, i));
  return likelihood;
}

GaussianProcess::Guess GaussianProcess::At(const Point& point) const {
  std::vector<double> own(points_.size());
  for (size_t i = 0; i < own.size(); ++i) own[i] = Correlation(point, points_[i]);
  const double mean = std::inner_product(own.begin(), own.end(), weights_.begin(), mean_);
  SolveUpperTransposed(factor_, own);
  const double explained = std::inner_product(own.begin(), own.end(), own.begin(), 0.0);
  return {mean, std::sqrt(variance_ * std::max(1 - explained, 1e-12))};
}

double GaussianProcess::ExpectedFallBelow(double level, const Point& point) const {
  const auto [mean, deviation] = At(point);
  const double z = (level - mean) / deviation;
  const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return deviation * (z * std::erfc(-z / std::numbers::sqrt2) / 2 + density);
}

}  // namespace fitd
