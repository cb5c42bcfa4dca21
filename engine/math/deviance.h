#pragma once

#include <cmath>

namespace fitd {

// Whether a Tweedie distribution of `power`, from 1 (Poisson) to 2 (gamma), can give `value`.
constexpr bool IsInTweedieSupport(double value, double power) {
  return power < 2 ? value >= 0 : value > 0;
}

// Twice the log likelihood that `actual`, which is in the support, loses under the mean `predicted`
// against a mean of its own value (Jorgensen, 1997). `predicted` is above 0, unless both are 0.
inline double TweedieDeviance(double actual, double predicted, double power) {
  if (actual == 0) return 2 * std::pow(predicted, 2 - power) / (2 - power);
  const double ratio = actual / predicted;
  if (power == 1) return 2 * (actual * std::log(ratio) - actual + predicted);
  if (power == 2) return 2 * (ratio - std::log(ratio) - 1);
  return 2 * std::pow(predicted, 2 - power) *
         (std::pow(ratio, 2 - power) / ((1 - power) * (2 - power)) - ratio / (1 - power) +
          1 / (2 - power));
}

}  // namespace fitd
