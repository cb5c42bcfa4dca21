#include "engine/learners/kernel/smoothed_primal.h"

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/math/blocked_cholesky.h"
#include "engine/math/decompositions.h"
#include "engine/math/lbfgs.h"
#include "engine/math/ordered_sum.h"

namespace fitd {
namespace {

// Of the slopes w and, last, the intercept. A row that misses y by m has the loss
//   the largest, over c within its bounds, of   c m - epsilon |c| - c^2 / (2 s),
// where s = (high - low) / width. That c is the loss's slope and the row's dual value, which each
// evaluation stores. A width of 0 would give the true loss.
class SmoothedPrimal : public ConvexObjective {
 public:
  SmoothedPrimal(const Points& points, std::span<const RowIndex> rows,
                 std::span<DualVariable> variables, double epsilon, double width)
      : points_(points), rows_(rows), variables_(variables), epsilon_(epsilon), width_(width) {}

  double Evaluate(std::span<const double> x, std::span<double> gradient) override {
    const size_t features = x.size() - 1;
    const std::vector<double> sums = OrderedSum(
        rows_.size(), features + 2, [&](size_t begin, size_t end, std::span<double> own) {
          for (size_t i = begin; i < end; ++i) {
            DualVariable& variable = variables_[i];
            const Point point = points_[rows_[i]];
            const double miss = variable.residual - point.Dot(x) - x.back();
            const double pull = Steepness(i) * (miss - std::clamp(miss, -epsilon_, epsilon_));
            const double c = variable.value = std::clamp(pull, variable.low, variable.high);
            if (c == 0) continue;
            point.AddTo(own, c);
            own[features] += c;
            own.back() += c * (miss - c / (2 * Steepness(i))) - epsilon_ * std::abs(c);
          }
        });
    for (size_t j = 0; j < features; ++j) gradient[j] = x[j] - sums[j];
    gradient.back() = -sums[features];
    return sums.back() + PairSum(Pairing::kProduct, x.first(features), x.first(features)) / 2;
  }

  // Only the rows on a rounded corner bend the loss. Of many, an even sample stands for all.
  Curvature EstimateCurvature(std::span<const double> x) override {
    constexpr size_t kChunk = 256;
    const size_t size = x.size();
    std::vector<size_t> bent;
    for (size_t i = 0; i < rows_.size(); ++i) {
      if (variables_[i].is_free()) bent.push_back(i);
    }
    const size_t stride = 1 + bent.size() / std::max(50 * size, 4 * rows_.size() / size);
    const size_t count = BlockCount(bent.size(), stride);
    Matrix hessian(size, size);
    for (size_t j = 0; j + 1 < size; ++j) hessian(j, j) = 1;
    // The intercept has no penalty, so without a bent row its step would have no end.
    if (bent.empty()) hessian(size - 1, size - 1) = Steepness(0);
    std::vector<double> terms(size);
    for (size_t first = 0; first < count; first += kChunk) {
      Matrix chunk(std::min(kChunk, count - first), size);
      for (size_t k = 0; k < chunk.rows(); ++k) {
        const size_t i = bent[(first + k) * stride];
        std::ranges::fill(terms, 0);
        terms.back() = std::sqrt(Steepness(i));
        points_[rows_[i]].AddTo(terms, terms.back());
        for (size_t j = 0; j < size; ++j) chunk(k, j) = terms[j];
      }
      AddScaledGram(chunk, static_cast<double>(stride), hessian);
    }
    factor_ = DampedCholeskyFactor(hessian);
    return {.complete = stride == 1, .steps_to_keep = 1};
  }

  void Precondition(std::span<double> v) const override { SolveFactored(factor_, v); }

 private:
  double Steepness(size_t i) const { return (variables_[i].high - variables_[i].low) / width_; }

  const Points& points_;
  std::span<const RowIndex> rows_;
  std::span<DualVariable> variables_;
  double epsilon_;
  double width_;
  Matrix factor_;
};

}  // namespace

double StartFromPrimal(const Points& points, std::span<const RowIndex> rows, size_t features,
                       std::span<DualVariable> variables, const DualOptions& options) {
  const auto [least, most] = std::ranges::minmax(variables, {}, &DualVariable::residual);
  std::vector<double> x(features + 1);
  std::vector<double> gradient(x.size());
  x.back() = least.residual / 2 + most.residual / 2;
  // A row on a corner misses its margin by at most the width.
  const double last_width = options.tolerance / 4;
  double width = std::max(most.residual / 2 - least.residual / 2, last_width);
  for (int stage = 0; stage < 20; ++stage, width = std::max(width / 8, last_width)) {
    SmoothedPrimal objective(points, rows, variables, options.epsilon, width);
    const double tolerance = std::min(1.0, least.high - least.low) * width / 10;
    MinimizeLbfgs(objective, x, {.max_iterations = 200, .tolerance = tolerance});
    options.progress(width / last_width);
    if (width > last_width) continue;
    objective.Evaluate(x, gradient);
    break;
  }
  return x.back();
}

}  // namespace fitd
