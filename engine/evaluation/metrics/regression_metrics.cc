#include "engine/evaluation/metrics/regression_metrics.h"

#include <algorithm>
#include <numeric>

#include "engine/evaluation/metrics/reporting.h"

namespace fitd {
namespace {

std::string_view WhyUndefined(RowLoss loss, const Labels& ground_truth,
                              const Predictions& predictions) {
  bool suits_predictions = true;
  for (size_t k = 0; k < ground_truth.targets.size(); ++k) {
    for (size_t row = 0; row < ground_truth.rows(); ++row) {
      const double actual = ground_truth.targets[k][row];
      if (!SuitsTarget(loss, actual)) return actual == 0 ? "a target is 0" : "a target is negative";
      suits_predictions &= SuitsPrediction(loss, predictions[row][k]);
    }
  }
  return suits_predictions ? "" : "a prediction is not above 0";
}

}  // namespace

void MeasureNumbers(const OutputSpec& output_spec, const Labels& ground_truth,
                    const Predictions& predictions, v1::Evaluation& out) {
  const long double rows = ground_truth.rows();
  const long double targets = ground_truth.targets.size();
  long double mse = 0;
  long double rmse = 0;
  long double mae = 0;
  std::optional<double> r2 = 0;
  for (size_t k = 0; k < ground_truth.targets.size(); ++k) {
    const std::span<const double> actual = ground_truth.targets[k];
    const long double mean = std::accumulate(actual.begin(), actual.end(), 0.0L) / rows;
    long double residual = 0;
    long double total = 0;
    long double absolute = 0;
    for (size_t row = 0; row < actual.size(); ++row) {
      const long double error = static_cast<long double>(predictions[row][k]) - actual[row];
      residual += error * error;
      total += (actual[row] - mean) * (actual[row] - mean);
      absolute += std::abs(error);
    }
    mae += absolute / rows / targets;
    mse += residual / rows / targets;
    rmse += std::sqrt(residual / rows) / targets;
    if (std::adjacent_find(actual.begin(), actual.end(), std::not_equal_to()) == actual.end()) {
      r2.reset();
    }
    if (r2) *r2 += static_cast<double>((1 - residual / total) / targets);
  }
  PutMetric(out, "mse", static_cast<double>(mse));
  PutMetric(out, "rmse", static_cast<double>(rmse));
  PutMetric(out, "mae", static_cast<double>(mae));
  PutMetric(out, "r2", r2, "the target has the same value in every row");
  if (output_spec.loss.kind == RowLoss::kPinball) {
    PutMetric(out, "pinball_loss",
              Mean::Of(RowLosses(RowLoss::kPinball, output_spec, ground_truth, predictions)).value);
  }
}

void MeasureRatios(const OutputSpec& output_spec, const Labels& ground_truth,
                   const Predictions& predictions, v1::Evaluation& out) {
  for (const RowLoss loss : kRatioLosses) {
    const std::string name = MetricOf(loss, output_spec);
    const std::string_view why_not = WhyUndefined(loss, ground_truth, predictions);
    if (!why_not.empty()) {
      PutMetric(out, name, std::nullopt, why_not);
      continue;
    }
    PutMetric(
        out, name,
        MetricValue(loss, output_spec, RowLosses(loss, output_spec, ground_truth, predictions)));
  }
}

std::string StatisticOf(const OutputSpec& output_spec) {
  if (!output_spec.loss.predicts_quantile())
    return output_spec.log_target ? "geometric mean" : "mean";
  return output_spec.loss.quantile == 0.5 ? "median"
                                          : fmt::format("{} quantile", output_spec.loss.quantile);
}

}  // namespace fitd
