// The points that a report plots.
#pragma once

#include "engine/evaluation/metrics/decision.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// Adds ROC, precision-recall and calibration curves to the classes of `out`, and with costs the
// cheapest threshold.
void AddCurves(const OutputSpec& output_spec, const Labels& ground_truth,
               const Predictions& predictions, const std::optional<Costs>& costs,
               v1::Evaluation& out);

void AddResiduals(const OutputSpec& output_spec, const Labels& ground_truth,
                  const Predictions& predictions, v1::Evaluation& out);

}  // namespace fitd
