// Metrics as a v1::Evaluation holds them.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// Empty if the denominator is 0.
inline std::optional<double> Ratio(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}

// Records a metric, or else why it has no value.
inline void PutMetric(v1::Evaluation& out, const std::string& name, std::optional<double> value,
                      std::string_view why_undefined = "") {
  if (value && std::isfinite(*value)) {
    (*out.mutable_metrics())[name] = *value;
  } else {
    (*out.mutable_undefined_metrics())[name] = value ? "it is too large to hold" : why_undefined;
  }
}

inline bool IsHigherBetter(std::string_view metric) {
  constexpr std::string_view kLosses[] = {"rmse",
                                          "mse",
                                          "mae",
                                          "log_loss",
                                          "brier",
                                          "false_positive_rate",
                                          "inertia",
                                          "reconstruction_error",
                                          "bellman_rmse",
                                          "pinball_loss",
                                          "mape",
                                          "rmsle",
                                          "poisson_deviance",
                                          "gamma_deviance",
                                          "tweedie_deviance",
                                          "calibration_error",
                                          "bayes_error"};
  return std::ranges::count(kLosses, metric) == 0;
}

}  // namespace fitd
