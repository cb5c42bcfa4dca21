#include "client/fitctl/page/scale.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "client/fitctl/text/unicode.h"

namespace fitd::fitctl {
namespace {

constexpr double kMostSteps = 5;
// Beyond these, the arithmetic on a range could overflow or vanish.
constexpr double kLargest = 1e300;
constexpr double kSmallest = 1e-300;
// Forgives the rounding in a quotient such as 0.3 / 0.1.
constexpr double kSlack = 1e-6;

// The least of 1, 2 or 5 times a power of ten that reaches `least`.
double RoundStep(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least * (1 - kSlack)) return factor * power;
  }
  return 10 * power;
}

int Exponent(double number) { return static_cast<int>(std::floor(std::log10(number) + kSlack)); }

// A multiple of `step`, on an axis whose numbers reach `largest`: "0.25", "150k", "2.5e-07".
std::string Label(double value, double step, double largest) {
  if (value == 0) return "0";
  if (largest < 1e-3 || largest >= 1e12) {
    return fmt::format("{:.{}g}", value, Exponent(largest) - Exponent(step) + 1);
  }
  for (const auto& [unit, suffix] : {std::pair(1e9, "G"), {1e6, "M"}, {1e3, "k"}}) {
    if (largest < std::max(unit, 1e4) || step < unit / 10) continue;
    return fmt::format("{:.{}f}{}", value / unit, step < unit ? 1 : 0, suffix);
  }
  return fmt::format("{:.{}f}", value, std::max(0, -Exponent(step)));
}

}  // namespace

Spacing SpacingFor(const std::vector<double>& values) {
  constexpr double kWideRatio = 30;
  if (values.empty()) return Spacing::kLinear;
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  return *low > 0 && *high >= kWideRatio * *low ? Spacing::kLogarithmic : Spacing::kLinear;
}

Scale::Scale(const Axis& axis, std::vector<double> values) {
  values.insert(values.end(), axis.includes.begin(), axis.includes.end());
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) values = {0, 1};
  const auto [least, greatest] = std::minmax_element(values.begin(), values.end());
  const double low = std::clamp(*least, -kLargest, kLargest);
  const double high = std::clamp(*greatest, -kLargest, kLargest);
  if (!axis.names.empty()) {
    FitNames(axis.names);
  } else if (axis.spacing == Spacing::kLogarithmic && low > kSmallest && high >= 10 * low) {
    FitLogarithms(low, high);
  } else {
    FitLine(low, high, axis.spacing == Spacing::kWhole);
  }
}

double Scale::Position(double value) const {
  return std::clamp(((logarithmic_ ? std::log10(value) : value) - low_) / (high_ - low_), 0.0, 1.0);
}

void Scale::FitNames(const std::vector<std::string>& names) {
  // The characters that fit side by side under a narrow plot.
  constexpr size_t kRoom = 26;
  constexpr size_t kMostNames = 10;
  low_ = -0.5;
  high_ = static_cast<double>(names.size()) - 0.5;
  const size_t stride = (names.size() + kMostNames - 1) / kMostNames;
  const size_t width = std::max<size_t>(6, kRoom * stride / names.size());
  for (size_t i = 0; i < names.size(); i += stride) {
    ticks_.push_back({static_cast<double>(i), Shortened(names[i], width)});
  }
}

void Scale::FitLogarithms(double low, double high) {
  logarithmic_ = true;
  low_ = std::floor(std::log10(low) + kSlack);
  high_ = std::ceil(std::log10(high) - kSlack);
  const int stride = static_cast<int>(std::ceil((high_ - low_) / kMostSteps));
  for (int exponent = static_cast<int>(low_); exponent <= high_; exponent += stride) {
    const double value = std::pow(10, exponent);
    ticks_.push_back({value, Label(value, value, value)});
  }
}

void Scale::FitLine(double low, double high, bool whole) {
  // A range within the rounding of its ends is one value, which goes in the middle.
  const double size = std::max(std::abs(low), std::abs(high));
  if (high - low < std::max(1e-9 * size, kSmallest)) {
    const double margin = size > 1e9 * kSmallest ? size / 10 : 1;
    low -= margin;
    high += margin;
  }
  const double step = std::max(RoundStep((high - low) / kMostSteps), whole ? 1.0 : 0.0);
  const auto first = static_cast<int64_t>(std::floor(low / step + kSlack));
  const auto last = std::max(first + 1, static_cast<int64_t>(std::ceil(high / step - kSlack)));
  low_ = static_cast<double>(first) * step;
  high_ = static_cast<double>(last) * step;
  for (int64_t i = first; i <= last; ++i) {
    const double value = static_cast<double>(i) * step;
    ticks_.push_back({value, Label(value, step, std::max(-low_, high_))});
  }
}

}  // namespace fitd::fitctl
