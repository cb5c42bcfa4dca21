#include "engine/learners/linear/glm_solver.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/learners/linear/least_squares.h"
#include "engine/math/decompositions.h"
#include "engine/math/deviance.h"
#include "engine/math/ordered_sum.h"

namespace fitd {

GlmSolver::GlmSolver(const Design& design, const Problem& problem)
    : design_(design),
      problem_(problem),
      columns_(design),
      point_(Evaluate(std::vector<double>(design.terms()))) {}

GlmSolver::Point GlmSolver::Evaluate(std::vector<double> coefficients) const {
  // Far beyond any ratio to the mean in real data, and it keeps all powers of a mean finite.
  constexpr double kLargestScore = 200;
  Point point{std::move(coefficients), SpillVector<double>(design_.rows())};
  for (size_t term = 0; term < design_.terms(); ++term) {
    const double x = point.coefficients[term];
    if (x == 0) continue;
    columns_.AddTo(term, x, point.means.data());
    point.penalty +=
        problem_.penalties[term].l1 * std::abs(x) + problem_.penalties[term].l2 * x * x / 2;
  }
  const auto add = [&](size_t begin, size_t end, std::span<double> sum) {
    for (size_t row = begin; row < end; ++row) {
      double& mean = point.means[row];
      mean = std::exp(std::clamp(mean, -kLargestScore, kLargestScore));
      sum[0] += problem_.weights.relative(row) *
                TweedieDeviance(problem_.targets[row], mean, problem_.power);
    }
  };
  point.mean_deviance = OrderedSum(design_.rows(), 1, add)[0] / static_cast<double>(design_.rows());
  return point;
}

Matrix GlmSolver::MeanOuterProduct(std::span<const double> row_factors) const {
  const RowWeights weights(row_factors, design_.rows());
  Matrix product = GramMatrix(WeightedRows(design_, {}, weights));
  for (double& entry : std::span(product.data(), product.rows() * product.columns()))
    entry *= weights.mean() / static_cast<double>(design_.rows());
  return product;
}

Matrix GlmSolver::Information() const {
  SpillVector<double> factors(design_.rows());
  for (size_t row = 0; row < factors.size(); ++row)
    factors[row] = problem_.weights.relative(row) * std::pow(point_.means[row], 2 - problem_.power);
  return MeanOuterProduct(factors);
}

std::vector<double> GlmSolver::MinimizeModel(std::vector<double> gradient,
                                             std::span<const double> curvatures,
                                             double tolerance) const {
  // Past this many terms the Hessian costs more than the sweeps over columns that it saves.
  constexpr size_t kMostDenseTerms = 600;
  std::vector<double> goal = point_.coefficients;
  std::vector<Penalty> penalties = problem_.penalties;
  const auto has = [&](double Penalty::* part) {
    return std::ranges::any_of(penalties, [&](const Penalty& own) { return own.*part > 0; });
  };
  const bool has_hessian =
      design_.dense_terms() == goal.size() &&
      (goal.size() <= kMostDenseTerms || !(has(&Penalty::l1) || has(&Penalty::l2)));

  if (has_hessian && !has(&Penalty::l1)) {
    Matrix hessian = MeanOuterProduct(curvatures);
    for (size_t j = 0; j < goal.size(); ++j) {
      hessian(j, j) += penalties[j].l2;
      gradient[j] += penalties[j].l2 * goal[j];
    }
    SolveFactored(DampedCholeskyFactor(hessian), gradient);
    std::ranges::transform(goal, gradient, goal.begin(), std::minus());
    return goal;
  }

  // Far from the minimum, the model is not worth solving exactly.
  double violation = 0;
  for (size_t j = 0; j < goal.size(); ++j)
    violation = std::max(violation, penalties[j].Violation(goal[j], gradient[j]));
  for (Penalty& penalty : penalties) penalty.tolerance = 0.01 * std::max(tolerance, violation);
  if (has_hessian) {
    DenseQuadratic model(MeanOuterProduct(curvatures), std::move(gradient));
    MinimizeWithPenalty(model, penalties, goal, {.max_rounds = 20});
    return goal;
  }
  // This model's weights have a mean of 1, so all else is divided by that mean too.
  const RowWeights weights(curvatures, design_.rows());
  for (size_t j = 0; j < goal.size(); ++j) {
    for (double* part : {&gradient[j], &penalties[j].l1, &penalties[j].l2, &penalties[j].tolerance})
      *part /= weights.mean();
  }
  ColumnQuadratic model(columns_, weights, {}, std::move(gradient));
  MinimizeWithPenalty(model, penalties, goal, {.max_rounds = 5});
  return goal;
}

std::optional<bool> GlmSolver::Step(double tolerance) {
  constexpr int kMostHalvings = 40;
  const double power = problem_.power;
  SpillVector<double> slopes(design_.rows());
  SpillVector<double> curvatures(design_.rows());
  ParallelBlocks(design_.rows(), 8192, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const double mean = point_.means[row];
      const double target = problem_.targets[row];
      const double factor = problem_.weights.relative(row) * std::pow(mean, 1 - power);
      slopes[row] = factor * (mean - target) / static_cast<double>(design_.rows());
      curvatures[row] = factor * ((2 - power) * mean + (power - 1) * target);
    }
  });
  std::vector<double> gradient(design_.terms());
  ParallelBlocks(gradient.size(), BlockCount(gradient.size(), 16), [&](size_t begin, size_t end) {
    for (size_t term = begin; term < end; ++term)
      gradient[term] = columns_.Dot(term, slopes.data());
  });

  const std::vector<double> from = point_.coefficients;
  const std::vector<double> goal = MinimizeModel(gradient, curvatures, tolerance);
  double expected = 0;  // The fall in value at `goal`, to first order.
  for (size_t j = 0; j < goal.size(); ++j) {
    const Penalty& penalty = problem_.penalties[j];
    expected += (gradient[j] + penalty.l2 * from[j]) * (from[j] - goal[j]) +
                penalty.l1 * (std::abs(from[j]) - std::abs(goal[j]));
  }
  const bool converged = expected <= tolerance * tolerance;

  for (int halvings = 0; halvings < kMostHalvings; ++halvings) {
    const double length = std::ldexp(1, -halvings);
    std::vector<double> x(goal.size());
    for (size_t j = 0; j < x.size(); ++j) x[j] = std::lerp(from[j], goal[j], length);
    Point next = Evaluate(std::move(x));
    // Near the minimum, differences of value drown in rounding before slopes do.
    if (next.value() <= point_.value() * (1 + 1e-12) + 1e-15 - 1e-4 * length * expected) {
      point_ = std::move(next);
      return converged;
    }
    if (converged) return true;
  }
  return std::nullopt;
}

}  // namespace fitd
