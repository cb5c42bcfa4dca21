#include "engine/learners/linear/proximal_newton.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/learners/linear/design_columns.h"
#include "engine/math/softmax.h"

namespace fitd {
namespace {

// Past this many variables the Hessian costs more than the sweeps over columns that it saves.
constexpr size_t kMaxHessianOrder = 600;

struct Point {
  std::vector<double> x;
  std::vector<double> gradient;  // Of the smooth part.
  double smooth = 0;
  double norm = 0;  // The L1 penalty.
};

class ProximalNewton {
 public:
  ProximalNewton(const Design& design, const LogisticProblem& problem, std::span<const double> l1,
                 double tolerance)
      : problem_(problem), tiles_(design), objective_(tiles_, problem) {
    const size_t variables = problem.scores * design.terms();
    if (variables > kMaxHessianOrder) columns_.emplace(design);
    stride_ = SampleStride(design.rows(), variables);
    // With many rows the penalty is far below `tolerance`, and the zeros would be left to chance.
    for (size_t j = 0; j < variables; ++j) {
      const double own = l1[j % design.terms()];
      const double scale = own > 0 ? std::clamp(10 * own, 1e-8, 1e-2) : 1e-2;
      penalties_.push_back({.l1 = own, .tolerance = tolerance * scale});
    }
  }

  Point Evaluate(std::vector<double> x) {
    Point point{std::move(x), std::vector<double>(penalties_.size())};
    point.smooth = objective_.Evaluate(point.x, point.gradient);
    for (size_t j = 0; j < penalties_.size(); ++j)
      point.norm += penalties_[j].l1 * std::abs(point.x[j]);
    return point;
  }

  // In multiples of the tolerances.
  double Violation(const Point& point) const {
    double worst = 0;
    for (size_t j = 0; j < penalties_.size(); ++j) {
      worst = std::max(
          worst, penalties_[j].Violation(point.x[j], point.gradient[j]) / penalties_[j].tolerance);
    }
    return worst;
  }

  // Empty if no lower point was found.
  std::optional<Point> Step(const Point& from, double violation) {
    constexpr int kMaxHalvings = 40;
    const std::vector<double> goal = MinimizeModel(from, violation);
    double expected = -from.norm;  // The change at `goal`, to first order.
    for (size_t j = 0; j < goal.size(); ++j) {
      expected += from.gradient[j] * (goal[j] - from.x[j]) + penalties_[j].l1 * std::abs(goal[j]);
    }
    const double value = from.smooth + from.norm;
    for (int halvings = 0; halvings < kMaxHalvings; ++halvings) {
      const double length = std::ldexp(1, -halvings);
      std::vector<double> x = goal;
      for (size_t j = 0; j < x.size() && halvings > 0; ++j)
        x[j] = std::lerp(from.x[j], x[j], length);
      Point to = Evaluate(std::move(x));
      const double rise = to.smooth + to.norm - value;
      const double left = Violation(to);
      // Near the minimum, differences of value drown in rounding before slopes do.
      if (rise < 1e-4 * length * std::min(expected, 0.0) ||
          (rise <= 1e-14 * value && left < violation)) {
        if (halvings > 0 || left > violation / 2) stride_ = (stride_ + 1) / 2;
        return to;
      }
    }
    if (std::exchange(stride_, 1) > 1) return from;
    return std::nullopt;
  }

 private:
  std::vector<double> MinimizeModel(const Point& at, double violation) const {
    std::vector<double> goal = at.x;
    const DescentOptions options{.max_rounds = columns_ ? 3 : 20,
                                 .slack = std::max(0.5, 0.01 * violation)};
    if (!columns_) {
      DenseQuadratic model(objective_.Hessian(at.x, stride_), at.gradient);
      MinimizeWithPenalty(model, penalties_, goal, options);
      return goal;
    }
    // This model lacks the L2 penalty's curvature, so the penalty is handed over whole.
    std::vector<double> gradient = at.gradient;
    std::vector<Penalty> penalties = penalties_;
    for (size_t j = 0; j < goal.size(); ++j) {
      penalties[j].l2 = problem_.penalties[j % tiles_.terms()];
      gradient[j] -= penalties[j].l2 * goal[j];
    }
    ColumnQuadratic model(*columns_, problem_.weights, Probabilities(at.x), std::move(gradient));
    MinimizeWithPenalty(model, penalties, goal, options);
    return goal;
  }

  Matrix Probabilities(std::span<const double> x) const {
    // Keeps each row's curvature positive.
    constexpr double kLeast = 1e-12;
    Matrix scores(tiles_.rows(), problem_.scores);
    for (size_t j = 0; j < x.size(); ++j) {
      if (x[j] != 0)
        columns_->AddTo(j % tiles_.terms(), x[j], scores.column(j / tiles_.terms()).data());
    }
    std::vector<double> own(problem_.scores + (problem_.reference_class ? 1 : 0));
    for (size_t row = 0; row < scores.rows(); ++row) {
      own.back() = 0;
      for (size_t k = 0; k < problem_.scores; ++k) own[k] = scores(row, k);
      Softmax(own);
      for (size_t k = 0; k < problem_.scores; ++k) {
        scores(row, k) = (own[k] + kLeast) / (1 + kLeast * static_cast<double>(own.size()));
      }
    }
    return scores;
  }

  const LogisticProblem& problem_;
  const DesignTiles<double> tiles_;
  LogisticObjective<double> objective_;
  std::optional<DesignColumns> columns_;
  std::vector<Penalty> penalties_;
  size_t stride_;  // Of the sample for the Hessian, which grows whenever a step disappoints.
};

}  // namespace

LbfgsResult MinimizeWithL1(const Design& design, const LogisticProblem& problem,
                           std::span<const double> l1, std::span<double> x,
                           const LbfgsOptions& options) {
  using enum LbfgsResult::Outcome;
  ProximalNewton solver(design, problem, l1, options.tolerance);
  Point point = solver.Evaluate({x.begin(), x.end()});
  const double first = solver.Violation(point);
  LbfgsResult result{kConverged, 0, 0};
  for (double violation = first; violation > 1; violation = solver.Violation(point)) {
    options.progress(std::max(0.0, 1 - std::log(violation) / std::log(first)));
    std::optional<Point> next;
    if (result.iterations < options.max_iterations) next = solver.Step(point, violation);
    if (!next) {
      result.outcome = result.iterations < options.max_iterations ? kStalled : kIterationLimit;
      break;
    }
    point = *std::move(next);
    ++result.iterations;
  }
  std::ranges::copy(point.x, x.begin());
  result.value = point.smooth;
  return result;
}

}  // namespace fitd
