#include "engine/learners/kernel/pair_steps.h"

#include <algorithm>
#include <vector>

#include "engine/math/pairwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/learners/kernel/pair_steps.cc"
#include <hwy/foreach_target.h>
// Highway's own header must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Tag>;

// Stands in for the curvature between equal rows, or where the kernel is not positive definite.
constexpr double kLeastCurvature = 1e-12;

// The variables, an array for each field. The padding can neither rise nor fall.
struct Columns {
  size_t size;
  double* residuals;
  double* rise_offsets;
  double* fall_offsets;
  double* diagonal;
};

struct Pick {
  size_t position;
  double value;
};

HWY_INLINE void KeepLargest(Vector values, size_t first, Vector& largest, Vector& firsts) {
  firsts =
      hn::IfThenElse(hn::Gt(values, largest), hn::Set(Tag(), static_cast<double>(first)), firsts);
  largest = hn::Max(values, largest);
}

HWY_INLINE size_t PositionOfLargest(Vector largest, Vector firsts) {
  const Tag d;
  const auto at_top = hn::Eq(largest, hn::MaxOfLanes(d, largest));
  const auto positions = hn::IfThenElseZero(at_top, hn::Add(firsts, hn::Iota(d, 0)));
  return static_cast<size_t>(hn::GetLane(hn::MaxOfLanes(d, positions)));
}

// Takes `step` times the difference of two kernel rows off the residuals, and finds the variable
// that most wants to rise.
HWY_INLINE Pick UpdateAndPickRiser(Columns c, double step, const double* risen,
                                   const double* fallen) {
  const Tag d;
  auto largest = hn::Set(d, -HUGE_VAL), firsts = hn::Zero(d);
  for (size_t i = 0; i < c.size; i += hn::Lanes(d)) {
    const auto change = hn::Sub(hn::LoadU(d, fallen + i), hn::LoadU(d, risen + i));
    const auto residuals = hn::MulAdd(hn::Set(d, step), change, hn::LoadU(d, c.residuals + i));
    hn::StoreU(residuals, d, c.residuals + i);
    KeepLargest(hn::Add(residuals, hn::LoadU(d, c.rise_offsets + i)), i, largest, firsts);
  }
  const size_t position = PositionOfLargest(largest, firsts);
  return {position, c.residuals[position] + c.rise_offsets[position]};
}

// The variable whose fall, against the riser's rise, gains most: slope^2 / curvature. The value is
// the steepest slope of any.
HWY_INLINE Pick PickFaller(Columns c, Pick riser, const double* row) {
  const Tag d;
  const auto rise = hn::Set(d, riser.value);
  const auto own = hn::Set(d, c.diagonal[riser.position]);
  auto largest = hn::Set(d, -HUGE_VAL), steepest = largest, firsts = hn::Zero(d);
  for (size_t i = 0; i < c.size; i += hn::Lanes(d)) {
    const auto slopes =
        hn::Sub(rise, hn::Add(hn::LoadU(d, c.residuals + i), hn::LoadU(d, c.fall_offsets + i)));
    const auto curvatures = hn::Max(hn::MulAdd(hn::Set(d, -2), hn::LoadU(d, row + i),
                                               hn::Add(own, hn::LoadU(d, c.diagonal + i))),
                                    hn::Set(d, kLeastCurvature));
    steepest = hn::Max(slopes, steepest);
    KeepLargest(hn::Div(hn::Mul(slopes, hn::Abs(slopes)), curvatures), i, largest, firsts);
  }
  return {PositionOfLargest(largest, firsts), hn::GetLane(hn::MaxOfLanes(d, steepest))};
}

int64_t Step(const double* kernel, std::span<DualVariable> variables, double epsilon,
             double tolerance, int64_t max_steps) {
  const size_t size = PadPoints(variables.size());
  Buffer<double> storage(4 * size);
  const Columns c{size, &storage[0], &storage[size], &storage[2 * size], &storage[3 * size]};
  const auto set_offsets = [&](size_t i, const DualVariable& variable) {
    c.rise_offsets[i] = variable.RiseOffset(epsilon);
    c.fall_offsets[i] = variable.FallOffset(epsilon);
  };
  for (size_t i = 0; i < size; ++i) {
    const bool real = i < variables.size();
    set_offsets(i, real ? variables[i] : DualVariable{});
    c.residuals[i] = real ? variables[i].residual : 0;
    c.diagonal[i] = real ? kernel[i * size + i] : 0;
  }
  int64_t steps = 0;
  for (Pick riser = UpdateAndPickRiser(c, 0, kernel, kernel);
       steps < max_steps && std::isfinite(riser.value); ++steps) {
    const size_t i = riser.position;
    const auto [j, steepest] = PickFaller(c, riser, kernel + i * size);
    const double slope = riser.value - (c.residuals[j] + c.fall_offsets[j]);
    if (!(steepest > tolerance && slope > 0)) break;
    DualVariable& up = variables[i];
    DualVariable& down = variables[j];
    // A step also ends at 0, where |c| changes its slope.
    const double ceiling = up.value < 0 ? 0 : up.high;
    const double floor = down.value > 0 ? 0 : down.low;
    const double curvature =
        std::max(c.diagonal[i] + c.diagonal[j] - 2 * kernel[i * size + j], kLeastCurvature);
    const double step = std::min({slope / curvature, ceiling - up.value, down.value - floor});
    up.value = step < ceiling - up.value ? up.value + step : ceiling;
    down.value = step < down.value - floor ? down.value - step : floor;
    set_offsets(i, up);
    set_offsets(j, down);
    riser = UpdateAndPickRiser(c, step, kernel + i * size, kernel + j * size);
  }
  return steps;
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {

HWY_EXPORT(Step);

int64_t TakePairSteps(const double* kernel, std::span<DualVariable> variables, double epsilon,
                      double tolerance, int64_t max_steps) {
  return HWY_DYNAMIC_DISPATCH(Step)(kernel, variables, epsilon, tolerance, max_steps);
}

}  // namespace fitd
#endif
