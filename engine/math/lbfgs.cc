#include "engine/math/lbfgs.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <optional>
#include <vector>

#include "engine/math/eigen_views.h"

namespace fitd {
namespace {

using Vector = Eigen::VectorXd;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::span<double> Span(Vector& v) { return {v.data(), static_cast<size_t>(v.size())}; }

struct Point {
  Vector x;
  Vector gradient;
  double value;
};

Point Evaluate(ConvexObjective& objective, Vector x) {
  Vector gradient(x.size());
  const double value = objective.Evaluate(Span(x), Span(gradient));
  return {std::move(x), std::move(gradient), value};
}

// The latest steps, each with the change of gradient along it.
class History {
 public:
  void Clear() { pairs_.clear(); }

  void Add(const Point& from, const Point& to) {
    Pair pair{to.x - from.x, to.gradient - from.gradient};
    pair.curvature = pair.step.dot(pair.change);
    if (!(pair.curvature > 0)) return;  // Lost in rounding.
    if (pairs_.size() == kLength) pairs_.pop_back();
    pairs_.push_front(std::move(pair));
  }

  // -H^-1 gradient, by the two-loop recursion.
  Vector Direction(const ConvexObjective& objective, const Vector& gradient) const {
    Vector direction = -gradient;
    std::vector<double> fractions;
    for (const Pair& pair : pairs_) {
      fractions.push_back(pair.step.dot(direction) / pair.curvature);
      direction -= fractions.back() * pair.change;
    }
    objective.Precondition(Span(direction));
    if (pairs_.empty()) return direction;
    // Rescales M to agree with the curvature along the newest step.
    Vector change = pairs_.front().change;
    objective.Precondition(Span(change));
    direction *= pairs_.front().curvature / pairs_.front().change.dot(change);
    for (size_t i = pairs_.size(); i-- > 0;) {
      const Pair& pair = pairs_[i];
      direction += (fractions[i] - pair.change.dot(direction) / pair.curvature) * pair.step;
    }
    return direction;
  }

 private:
  static constexpr size_t kLength = 20;
  struct Pair {
    Vector step;
    Vector change;
    double curvature;
  };
  std::deque<Pair> pairs_;  // The newest first.
};

// A point along `direction` that meets the Wolfe conditions, or failing that any lower one. Near
// the minimum, differences of value drown in rounding long before slopes do, so there the slope
// decides (Hager and Zhang's approximate Wolfe conditions, 2005).
std::optional<Point> SearchLine(ConvexObjective& objective, const Point& from,
                                const Vector& direction, double value_noise) {
  constexpr int kMaxTrials = 40;
  const double slope = from.gradient.dot(direction);
  if (!(slope < 0)) return std::nullopt;
  std::optional<Point> lower;
  double too_short = 0;
  double too_long = kInfinity;
  double length = 1;
  for (int trial = 0; trial < kMaxTrials; ++trial) {
    Point to = Evaluate(objective, from.x + length * direction);
    const double rise = to.value - from.value;
    const double new_slope = to.gradient.dot(direction);
    const bool fell = rise <= 1e-4 * length * slope ||
                      (rise <= value_noise * std::abs(from.value) && new_slope <= -0.8 * slope);
    if (fell && new_slope >= 0.9 * slope) return to;
    if (fell) {
      too_short = length;
      lower = std::move(to);
    } else {
      too_long = length;
    }
    if (too_long == kInfinity) {
      length *= 4;
    } else if (too_short > 0) {
      length = (too_short + too_long) / 2;
    } else {
      // The lowest point of the parabola through both values with the first slope.
      const double fraction = -slope * length / (2 * (rise - slope * length));
      length *= fraction > 0.05 ? std::min(fraction, 0.5) : 0.05;
    }
  }
  return lower;
}

}  // namespace

LbfgsResult MinimizeLbfgs(ConvexObjective& objective, std::span<double> x,
                          const LbfgsOptions& options) {
  using enum LbfgsResult::Outcome;
  constexpr double kSlowRate = 0.25;  // A good estimate cuts the decrement to less in each step.
  constexpr int kMaxIdleSteps = 5;

  Point point = Evaluate(objective, View(x));
  ConvexObjective::Curvature curvature = objective.EstimateCurvature(x);
  History history;
  int64_t iterations = 0;
  int64_t estimated_at = 0;
  int idle_steps = 0;
  double previous = kInfinity;  // Decrements.
  double least = kInfinity;
  const auto finish = [&](LbfgsResult::Outcome outcome) {
    View(x) = point.x;
    return LbfgsResult{outcome, iterations, point.value};
  };
  while (true) {
    Vector direction = history.Direction(objective, point.gradient);
    const double decrement = std::sqrt(std::abs(point.gradient.dot(direction)));
    const bool converged = decrement <= options.tolerance &&
                           point.gradient.lpNorm<Eigen::Infinity>() <= options.tolerance;
    if (converged && (decrement <= options.polish_to || decrement > previous / 2)) {
      return finish(kConverged);
    }
    if (decrement < least) {
      least = decrement;
      idle_steps = 0;
      options.progress(least < 1 ? std::log(least) / std::log(std::min(least, options.tolerance))
                                 : 0);
    }
    if (iterations == options.max_iterations) {
      return finish(converged ? kConverged : kIterationLimit);
    }
    if (decrement > kSlowRate * previous && iterations - estimated_at >= curvature.steps_to_keep) {
      curvature = objective.EstimateCurvature(Span(point.x));
      estimated_at = iterations;
      if (curvature.complete) history.Clear();
      direction = history.Direction(objective, point.gradient);
    }
    previous = decrement;

    std::optional<Point> next = SearchLine(objective, point, direction, options.value_noise);
    if (next && next->value >= point.value) ++idle_steps;
    if (!next || idle_steps > kMaxIdleSteps) return finish(converged ? kConverged : kStalled);
    history.Add(point, *next);
    point = *std::move(next);
    ++iterations;
  }
}

}  // namespace fitd
