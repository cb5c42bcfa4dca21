#pragma once

#include <optional>

namespace fitd {

// The probability of a value at least as far from 0 as the finite `statistic`: under Student's t
// with `degrees_of_freedom` above 0, or without them under the standard normal.
double TwoSidedPValue(double statistic, std::optional<double> degrees_of_freedom);

// The probability of a value of at least `statistic`, under the chi-squared distribution.
double ChiSquaredPValue(double statistic, double degrees_of_freedom);

}  // namespace fitd
