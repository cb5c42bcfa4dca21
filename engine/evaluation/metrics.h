// Scores from answers. docs/evaluation/metrics.md defines each; they agree with scikit-learn's.
#pragma once

#include <optional>
#include <span>

#include "engine/evaluation/predictions.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// Scores at least one row. `scores` holds outcome.outputs() values for each row of `ground_truth`,
// and `baseline` one answer for all of them. The decision's threshold overrides the outcome's.
v1::Evaluation Measure(const OutputSpec& output_spec, const Labels& ground_truth,
                       std::span<const double> scores, std::span<const double> baseline,
                       const v1::DecisionOptions& decision = {});

// One of Measure()'s metrics, at less cost. Empty if it has no value on these rows.
std::optional<double> MeasureOne(const std::string& metric, const OutputSpec& output_spec,
                                 const Labels& ground_truth, const Predictions& predictions,
                                 const v1::DecisionOptions& decision);

// What a regressor predicts of its target: "mean", "median" or such as "0.9 quantile".
std::string StatisticOf(const OutputSpec& output_spec);

// Records a metric, or else why it has no value.
void PutMetric(v1::Evaluation& out, const std::string& name, std::optional<double> value,
               std::string_view why_undefined = "");

}  // namespace fitd
