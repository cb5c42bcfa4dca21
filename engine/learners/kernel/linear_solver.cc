#include "engine/learners/kernel/linear_solver.h"

#include <algorithm>
#include <numeric>

#include "engine/base/cancellation.h"
#include "engine/base/random.h"
#include "engine/learners/kernel/smoothed_primal.h"

namespace fitd {
namespace {

// Single steps cannot keep sum c = 0, so that condition is met by the method of multipliers: the
// intercept is multiplier + stiffness x sum c, and after each sweep the multiplier moves there.
class CoordinateDescent {
 public:
  CoordinateDescent(const Points& points, std::span<const RowIndex> rows,
                    std::span<DualVariable> variables, const DualOptions& options,
                    std::span<double> slopes)
      : points_(points), options_(options), slopes_(slopes), variables_(variables) {
    const auto count = static_cast<double>(rows.size());
    if (slopes.size() <= kMaxNewtonFeatures) {
      multiplier_ = StartFromPrimal(points, rows, slopes.size(), variables, options);
    } else {
      for (const DualVariable& variable : variables) multiplier_ += variable.residual / count;
    }
    double mean_square = 0;
    for (RowIndex i = 0; i < rows.size(); ++i) {
      const Point point = points[rows[i]];
      work_.push_back({variables[i], PairSum(Pairing::kProduct, point, point), rows[i], i});
      mean_square += work_.back().square / count;
      mean_range_ += (variables[i].high - variables[i].low) / count;
      point.AddTo(slopes, variables[i].value);
      sum_ += variables[i].value;
    }
    // However small C or the features are, a variable's whole range must move the intercept enough
    // to show.
    stiffness_ = std::max(mean_square / 10, options.tolerance / mean_range_);
  }

  DualResult Solve() {
    // Variables that were set aside are looked at again after this many sweeps' worth of steps.
    constexpr int64_t kPatience = 10;
    const auto all = static_cast<int64_t>(work_.size());
    Random random(options_.seed);
    DualResult result{.converged = false};
    double violation = HUGE_VAL;
    int64_t since_all = 0;
    active_ = work_.size();
    while (!result.converged && result.steps < options_.max_steps) {
      ThrowIfCancelled();
      const auto visited = static_cast<int64_t>(active_);
      random.Shuffle(std::span(work_).first(active_));
      violation = Sweep(options_.shrinking ? violation : HUGE_VAL,
                        result.steps == 0 ? options_.tolerance / 2 : 0);
      result.steps += visited;
      since_all = visited == all ? 0 : since_all + visited;
      options_.progress(2 * violation / options_.tolerance);
      // With each variable within half the tolerance of the intercept, the gap is within it.
      const bool met = 2 * violation <= options_.tolerance && IsBalanced();
      result.converged = met && visited == all;
      result.intercept = intercept();
      if (met || active_ == 0 || since_all > kPatience * all) active_ = work_.size();
      MoveMultiplier();
    }
    for (const Item& item : work_) variables_[item.place].value = item.variable.value;
    return result;
  }

 private:
  struct Item {
    DualVariable variable;  // Its residual stays y.
    double square;
    RowIndex row;
    RowIndex place;
  };

  double intercept() const { return multiplier_ + stiffness_ * sum_; }

  bool IsBalanced() const {
    return std::abs(sum_) <= options_.tolerance * std::min(mean_range_, 1 / stiffness_);
  }

  // Where every variable is at a bound, the sum does not respond until the intercept has gone far
  // enough; so the stride doubles for as long as the sum stays the same.
  void MoveMultiplier() {
    stride_ = sum_ == last_sum_ && !IsBalanced() ? 2 * stride_ : 1;
    multiplier_ += stride_ * stiffness_ * sum_;
    last_sum_ = sum_;
  }

  // Steps once along each active variable, and sets aside those that are held at a bound by more
  // than `margin`. Returns the largest violation of the conditions of optimality that it met,
  // among those that are not `negligible`: a start that is good enough must be left as it is.
  double Sweep(double margin, double negligible) {
    constexpr size_t kLookAhead = 6;
    const double epsilon = options_.epsilon;
    double worst = 0;
    size_t kept = 0;
    for (size_t i = 0; i < active_; ++i) {
      if (i + kLookAhead < active_) Prefetch(points_[work_[i + kLookAhead].row]);
      DualVariable& variable = work_[i].variable;
      const Point point = points_[work_[i].row];
      const double miss = variable.residual - point.Dot(slopes_) - intercept();
      const double violation =
          std::max(miss + variable.RiseOffset(epsilon), -miss - variable.FallOffset(epsilon));
      if (violation < -margin) continue;
      if (violation > negligible) {
        worst = std::max(worst, violation);
        const double curvature = work_[i].square + stiffness_;
        const double pull = curvature * variable.value + miss;
        const double best = std::clamp((pull - std::clamp(pull, -epsilon, epsilon)) / curvature,
                                       variable.low, variable.high);
        point.AddTo(slopes_, best - variable.value);
        sum_ += best - variable.value;
        variable.value = best;
      }
      std::swap(work_[kept++], work_[i]);
    }
    active_ = kept;
    return worst;
  }

  static void Prefetch(const Point& point) {
    for (size_t j = 0; j < std::min<size_t>(point.dense.size(), 64); j += 8) {
      __builtin_prefetch(&point.dense[j]);
    }
    __builtin_prefetch(point.indices.data());
    __builtin_prefetch(point.values.data());
  }

  const Points& points_;
  const DualOptions& options_;
  std::span<double> slopes_;
  std::span<DualVariable> variables_;
  std::vector<Item> work_;  // The active ones first.
  size_t active_ = 0;
  double mean_range_ = 0;
  double stiffness_;
  double multiplier_ = 0;
  double sum_ = 0;
  double last_sum_ = 0;
  double stride_ = 1;
};

}  // namespace

DualResult SolveLinearDual(const Points& points, std::span<const RowIndex> rows,
                           std::span<DualVariable> variables, const DualOptions& options,
                           std::span<double> slopes) {
  return CoordinateDescent(points, rows, variables, options, slopes).Solve();
}

}  // namespace fitd
