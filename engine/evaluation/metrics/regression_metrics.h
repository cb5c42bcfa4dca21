// docs/evaluation/metrics.md defines each metric. They agree with scikit-learn's.
#pragma once

#include "engine/evaluation/metrics/losses.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// Several targets are averaged with equal weights.
void MeasureNumbers(const OutputSpec& output_spec, const Labels& ground_truth,
                    const Predictions& predictions, v1::Evaluation& out);

// The metrics of kRatioLosses.
void MeasureRatios(const OutputSpec& output_spec, const Labels& ground_truth,
                   const Predictions& predictions, v1::Evaluation& out);

// What a regressor predicts of its target, such as "mean", "median" or "0.9 quantile".
std::string StatisticOf(const OutputSpec& output_spec);

}  // namespace fitd
