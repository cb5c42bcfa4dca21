#include "engine/learners/kernel/kernel_solver.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "engine/base/cancellation.h"
#include "engine/learners/kernel/kernel_choice.h"
#include "engine/learners/kernel/kernel_rows.h"
#include "engine/learners/kernel/pair_steps.h"
#include "engine/learners/neighbors/shortlist.h"

namespace fitd {
namespace {

// The kernel matrix of this many variables stays in the second-level cache.
constexpr size_t kWorkingSet = 256;
// A problem of up to this many variables is not worth taking apart.
constexpr size_t kSmallProblem = 512;

struct Extremes {
  double rise = -HUGE_VAL;  // The largest.
  double fall = HUGE_VAL;   // The smallest.

  double gap() const { return rise - fall; }
  bool Meet(double tolerance) const {
    const double rounding = 1e-14 * (std::abs(rise) + std::abs(fall));
    return !(gap() > std::max(tolerance, rounding));
  }
};

Extremes FindExtremes(std::span<const DualVariable> variables, double epsilon) {
  Extremes extremes;
  for (const DualVariable& variable : variables) {
    extremes.rise = std::max(extremes.rise, variable.Rise(epsilon));
    extremes.fall = std::min(extremes.fall, variable.Fall(epsilon));
  }
  return extremes;
}

// Each free variable gives the intercept. Without any, it is the middle of the optimal range.
double Intercept(std::span<const DualVariable> variables, double epsilon) {
  double sum = 0;
  double count = 0;
  for (const DualVariable& variable : variables) {
    if (!variable.is_free()) continue;
    sum += variable.Rise(epsilon);
    ++count;
  }
  const Extremes extremes = FindExtremes(variables, epsilon);
  return count > 0 ? sum / count : std::midpoint(extremes.rise, extremes.fall);
}

template <typename T>
class Decomposition {
 public:
  Decomposition(const Kernel& kernel, const DualOptions& options)
      : kernel_(kernel), options_(options) {}

  int64_t steps() const { return steps_; }

  // Calls itself on the active variables alone, once they are at most half of all.
  void Solve(const Points& points, std::span<DualVariable> variables, double tolerance,
             size_t cache_bytes) {
    // The rest of the cache is for the shrunken problems, whose rows are at most half as long.
    const size_t own_bytes = options_.shrinking ? cache_bytes / 3 * 2 : cache_bytes;
    KernelRows<T> kernel_rows(points, kernel_, own_bytes);
    std::vector<RowIndex> chosen;
    while (steps_ < options_.max_steps) {
      ThrowIfCancelled();
      const Extremes extremes = FindExtremes(variables, options_.epsilon);
      if (extremes.Meet(tolerance)) return;
      options_.progress(extremes.gap() / options_.tolerance);
      std::vector<RowIndex> active = Active(variables, extremes);
      const bool all_active =
          variables.size() <= kSmallProblem || 2 * active.size() <= variables.size();
      chosen = all_active ? std::move(active) : WorkingSet(variables, active, chosen);

      std::vector<DualVariable> part;
      for (const RowIndex row : chosen) part.push_back(variables[row]);
      // A part is not solved to the end while the variables outside it are still far from theirs.
      if (part.size() <= kSmallProblem) {
        SolveDirectly(points.Pick(chosen), part, std::max(tolerance, extremes.gap() / 10));
      } else {
        Solve(points.Pick(chosen), part, std::max(tolerance, extremes.gap() / 30),
              cache_bytes - own_bytes);
      }
      std::vector<RowIndex> moved;
      std::vector<T> changes;
      for (size_t i = 0; i < part.size(); ++i) {
        double& value = variables[chosen[i]].value;
        if (part[i].value == value) continue;
        moved.push_back(chosen[i]);
        changes.push_back(static_cast<T>(part[i].value - value));
        value = part[i].value;
      }
      if (moved.empty()) return;  // Rounding hides any further progress.
      kernel_rows.Subtract(moved, changes, variables);
    }
  }

 private:
  // With shrinking, only those variables that could gain by a step with some other.
  std::vector<RowIndex> Active(std::span<const DualVariable> variables, Extremes extremes) const {
    std::vector<RowIndex> active(variables.size());
    size_t count = 0;
    for (RowIndex row = 0; row < variables.size(); ++row) {
      active[count] = row;
      count += !options_.shrinking | (variables[row].Rise(options_.epsilon) >= extremes.fall) |
               (variables[row].Fall(options_.epsilon) <= extremes.rise);
    }
    active.resize(count);
    return active;
  }

  // The variables that most want to rise and to fall, after some free ones of the last set: without
  // those, successive sets undo each other's work (Serafini and Zanni, 2005).
  std::vector<RowIndex> WorkingSet(std::span<const DualVariable> variables,
                                   std::span<const RowIndex> active,
                                   std::span<const RowIndex> last) const {
    std::vector<RowIndex> chosen;
    std::vector<bool> taken(variables.size());
    const auto take = [&](RowIndex row) {
      if (!taken[row]) chosen.push_back(row);
      taken[row] = true;
    };
    for (size_t i = last.size(); i-- > 0 && chosen.size() < kWorkingSet / 2;) {
      if (variables[last[i]].is_free()) take(last[i]);
    }
    std::ranges::reverse(chosen);  // The oldest stay first, and so leave first.
    Shortlist risers((kWorkingSet - chosen.size()) / 2);
    Shortlist fallers = risers;
    for (const RowIndex row : active) {
      if (taken[row]) continue;
      risers.Offer({-variables[row].Rise(options_.epsilon), row});
      fallers.Offer({variables[row].Fall(options_.epsilon), row});
    }
    for (const RankedRow& riser : std::move(risers).Sorted()) take(riser.row);
    for (const RankedRow& faller : std::move(fallers).Sorted()) take(faller.row);
    return chosen;
  }

  void SolveDirectly(const Points& points, std::span<DualVariable> variables, double tolerance) {
    const PointIndex<double> index(points, kernel_.pairing());
    const PointTile all{0, points.size(), PadPoints(points.size())};
    ParallelBlocks(points.size(), 8 * kQueryStep, [&](size_t begin, size_t end) {
      const auto rows = matrix_.span().subspan(begin * all.height, (end - begin) * all.height);
      index.Compare(index.Prepare(points, Rows::Range(begin, end)), 0, end - begin, all,
                    rows.data());
      kernel_.Apply(rows);
    });
    const auto enough = static_cast<int64_t>(100 * points.size());
    steps_ += TakePairSteps(matrix_.data(), variables, options_.epsilon, tolerance,
                            std::min(enough, options_.max_steps - steps_));
  }

  const Kernel& kernel_;
  const DualOptions& options_;
  Buffer<double> matrix_{kSmallProblem * kSmallProblem};
  int64_t steps_ = 0;
};

// Whether the rounding of floats would leave the residuals well within the tolerance.
bool FloatsSuffice(const Points& points, const Kernel& kernel,
                   std::span<const DualVariable> variables, double tolerance) {
  double widest = 0;
  double farthest = 0;
  for (size_t row = 0; row < points.size(); ++row) {
    widest = std::max(widest, variables[row].high - variables[row].low);
    farthest = std::max(farthest, PairSum(Pairing::kSquaredDifference, points[0], points[row]));
  }
  // Coordinates are rounded relative to their spread, and rbf sees that in units of its width.
  const double size = kernel.kind == Kernel::Kind::kRbf ? 1 + std::sqrt(kernel.gamma * farthest)
                                                        : 1 + KernelBound(kernel, points);
  const bool in_range = kernel.gamma > 1e-20 && kernel.gamma < 1e20 && size < 1e9;
  return in_range && std::numeric_limits<float>::epsilon() * size * widest < tolerance / 30;
}

template <typename T>
DualResult SolveWith(const Points& points, const Kernel& kernel, std::span<DualVariable> variables,
                     const DualOptions& options) {
  Decomposition<T> solver(kernel, options);
  solver.Solve(points, variables, options.tolerance, options.cache_bytes);
  return {Intercept(variables, options.epsilon), solver.steps(),
          FindExtremes(variables, options.epsilon).Meet(options.tolerance)};
}

}  // namespace

DualResult SolveKernelDual(const Points& points, const Kernel& kernel,
                           std::span<DualVariable> variables, const DualOptions& options) {
  return FloatsSuffice(points, kernel, variables, options.tolerance)
             ? SolveWith<float>(points, kernel, variables, options)
             : SolveWith<double>(points, kernel, variables, options);
}

}  // namespace fitd
