#pragma once

#include "engine/evaluation/metrics.h"

namespace fitd {

// Measure(), with intervals, curves, residuals, the cheapest threshold and a summary.
v1::Evaluation MeasureFully(const OutputSpec& output_spec, const Labels& ground_truth,
                            std::span<const double> scores, std::span<const double> baseline,
                            const v1::DecisionOptions& decision = {});

}  // namespace fitd
