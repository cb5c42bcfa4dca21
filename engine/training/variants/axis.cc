#include "engine/training/variants/axis.h"

#include <algorithm>
#include <cmath>

#include "engine/table/number_text.h"

namespace fitd {
namespace {

ParamValue ValueOnAxis(const Axis& axis, double number) {
  return axis.fractions && number == 1 ? ParamValue("all") : number;
}

}  // namespace

ParamValue Axis::At(double place) const {
  if (!values.empty())
    return values[std::min(static_cast<size_t>(place * static_cast<double>(values.size())),
                           values.size() - 1)];
  // Each whole number owns the stretch that rounds to it.
  const double from = whole ? low - 0.499 : low;
  const double to = whole ? high + 0.499 : high;
  const double value = log_scale ? std::exp(std::lerp(std::log(from), std::log(to), place))
                                 : std::lerp(from, to, place);
  // Four digits are easy to type again, unless the range is too narrow for them.
  const double typed = ParseNumber(fmt::format("{:.3e}", value)).value_or(value);
  const bool narrow = high - low < 0.1 * std::abs(value);
  const double rounded = whole ? std::round(value) : narrow ? value : typed;
  return ValueOnAxis(*this, std::clamp(rounded, low, high));
}

double Axis::Snap(double place) const {
  if (values.empty()) return place;
  const auto count = static_cast<double>(values.size());
  return (std::min(std::floor(place * count), count - 1) + 0.5) / count;
}

std::vector<ParamValue> Axis::Grid(size_t count) const {
  if (!values.empty()) return values;
  Axis plain = *this;
  plain.whole = plain.fractions = false;
  std::vector<ParamValue> grid;
  for (size_t i = 0; i < count; ++i) {
    double value =
        std::get<double>(plain.At(static_cast<double>(i) / static_cast<double>(count - 1)));
    if (i == 0 || i + 1 == count) value = i == 0 ? low : high;
    const ParamValue step = ValueOnAxis(*this, whole ? std::round(value) : value);
    if (grid.empty() || grid.back() != step) grid.push_back(step);
  }
  return grid;
}

bool Axis::IsOrdered() const {
  return std::ranges::all_of(
             values,
             [](const ParamValue& value) { return std::holds_alternative<double>(value); }) &&
         std::is_sorted(values.begin(), values.end());
}

}  // namespace fitd
