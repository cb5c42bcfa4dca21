#pragma once

#include "engine/evaluation/metrics/losses.h"
#include "engine/runtime/calibrator.h"

namespace fitd {

// By maximum likelihood on a classifier's predictions for rows that it never saw, with as many
// pieces as the Bayesian information criterion supports.
Calibrator FitCalibrator(const Predictions& predictions, std::span<const int32_t> classes,
                         std::span<const double> weights);

// The inverse of the temperature (Guo and others, 2017), for Adjustment::sharpness. It is 1 unless
// another is significantly more likely.
double FitSharpness(const Predictions& predictions, std::span<const int32_t> classes);

}  // namespace fitd
