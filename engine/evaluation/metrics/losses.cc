#include "engine/evaluation/metrics/losses.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/math/deviance.h"
#include "engine/math/weighted_quantile.h"

namespace fitd {
namespace {

double ClassLoss(RowLoss loss, const OutputSpec& output_spec, int32_t actual,
                 std::span<const double> predicted) {
  constexpr double kLeast = std::numeric_limits<double>::epsilon();
  const bool is_known = actual < std::ssize(predicted);
  if (loss == RowLoss::kLog)
    return -std::log(std::clamp(is_known ? predicted[actual] : 0, kLeast, 1 - kLeast));
  if (loss == RowLoss::kMistake) return output_spec.Decide(predicted) != actual ? 1 : 0;
  double sum = is_known ? 0 : 1;
  for (int32_t k = 0; k < std::ssize(predicted); ++k) {
    const double error = predicted[k] - (k == actual ? 1 : 0);
    sum += error * error;
  }
  // With two classes, both terms are the same error, which by convention counts once.
  return predicted.size() == 2 ? sum / 2 : sum;
}

double NumberLoss(const TrainingLoss& loss, double actual, double predicted) {
  const double error = predicted - actual;
  if (loss.kind == RowLoss::kSquared) return error * error;
  if (loss.kind == RowLoss::kAbsolute) return std::abs(error);
  if (loss.kind == RowLoss::kPinball) return error * ((error > 0 ? 1 : 0) - loss.quantile);
  if (!SuitsTarget(loss.kind, actual)) return NAN;
  if (!SuitsPrediction(loss.kind, predicted)) predicted = 1e-9 * actual;
  if (loss.is_deviance()) return TweedieDeviance(actual, predicted, loss.variance_power());
  if (loss.kind == RowLoss::kRelative) return std::abs(error / actual);
  const double distance = std::log1p(predicted) - std::log1p(actual);
  return distance * distance;
}

bool IsRootOfMean(RowLoss loss, const OutputSpec& output_spec) {
  return loss == RowLoss::kSquaredLog || (loss == RowLoss::kSquared && !output_spec.classifies());
}

double BestNumber(const OutputSpec& output_spec, SpillVector<double> values,
                  std::span<const double> exposures) {
  if (output_spec.loss.predicts_quantile()) {
    for (size_t row = 0; row < exposures.size(); ++row) values[row] /= exposures[row];
    return WeightedQuantile(values, exposures, output_spec.loss.quantile);
  }
  if (!output_spec.log_target)
    return Mean::Of(values).value / (exposures.empty() ? 1 : Mean::Of(exposures).value);
  for (double& value : values) value = std::log(value);
  return std::exp(Mean::Of(values).value);
}

}  // namespace

BaselinePredictions::BaselinePredictions(std::span<const double> constant,
                                         const Labels& ground_truth)
    : outputs_(constant.size()) {
  if (ground_truth.exposures.empty()) values_.assign(constant.begin(), constant.end());
  for (const double exposure : ground_truth.exposures) {
    for (const double rate : constant) values_.push_back(rate * exposure);
  }
}

bool SuitsTarget(RowLoss loss, double actual) {
  if (loss == RowLoss::kRelative) return actual != 0;
  if (loss == RowLoss::kSquaredLog) return actual >= 0;
  const TrainingLoss own{loss};
  return !own.is_deviance() || IsInTweedieSupport(actual, own.variance_power());
}

bool SuitsPrediction(RowLoss loss, double predicted) {
  if (loss == RowLoss::kSquaredLog) return predicted >= 0;
  return !TrainingLoss{loss}.is_deviance() || predicted > 0;
}

RowLoss TrainedLoss(const OutputSpec& output_spec) {
  return output_spec.classifies() && !output_spec.has_probabilities ? RowLoss::kMistake
                                                                    : output_spec.loss.kind;
}

SpillVector<double> RowLosses(RowLoss loss, const OutputSpec& output_spec,
                              const Labels& ground_truth, const Predictions& predictions) {
  SpillVector<double> losses(ground_truth.rows());
  for (size_t row = 0; row < ground_truth.classes.size(); ++row) {
    losses[row] = ClassLoss(loss, output_spec, ground_truth.classes[row], predictions[row]);
  }
  const double fraction = 1 / static_cast<double>(output_spec.outputs());
  const TrainingLoss own{loss, output_spec.loss.quantile, output_spec.loss.tweedie_power};
  for (size_t k = 0; k < ground_truth.targets.size(); ++k) {
    for (size_t row = 0; row < losses.size(); ++row) {
      losses[row] += fraction * NumberLoss(own, ground_truth.targets[k][row], predictions[row][k]);
    }
  }
  return losses;
}

SpillVector<double> WeightedLosses(RowLoss loss, const OutputSpec& output_spec,
                                   const Labels& ground_truth, const Predictions& predictions,
                                   std::vector<double> weights) {
  SpillVector<double> losses = RowLosses(loss, output_spec, ground_truth, predictions);
  if (weights.empty() && output_spec.class_weights.empty()) return losses;
  weights.resize(losses.size(), 1);
  for (size_t row = 0; row < ground_truth.classes.size(); ++row) {
    if (ground_truth.classes[row] < std::ssize(output_spec.class_weights))
      weights[row] *= output_spec.class_weights[ground_truth.classes[row]];
  }
  const double mean_weight = Mean::Of(weights).value;
  for (size_t row = 0; row < losses.size(); ++row) losses[row] *= weights[row] / mean_weight;
  return losses;
}

std::string MetricOf(RowLoss loss, const OutputSpec& output_spec) {
  constexpr const char* kNames[] = {"brier",          "mae",
                                    "log_loss",       "pinball_loss",
                                    "error_rate",     "poisson_deviance",
                                    "gamma_deviance", "tweedie_deviance",
                                    "rmsle",          "mape"};
  return loss == RowLoss::kSquared && !output_spec.classifies() ? "rmse"
                                                                : kNames[static_cast<size_t>(loss)];
}

double MetricValue(RowLoss loss, const OutputSpec& output_spec, std::span<const double> losses) {
  const double mean = Mean::Of(losses).value;
  return IsRootOfMean(loss, output_spec) ? std::sqrt(mean) : mean;
}

std::vector<double> BestConstant(const OutputSpec& output_spec, const Labels& ground_truth) {
  std::vector<double> constant(output_spec.outputs());
  for (const int32_t label : ground_truth.classes) ++constant[label];
  for (size_t k = 0; k < constant.size(); ++k) {
    constant[k] = output_spec.classifies()
                      ? constant[k] / static_cast<double>(ground_truth.rows())
                      : BestNumber(output_spec, ground_truth.targets[k], ground_truth.exposures);
  }
  return constant;
}

void ChangeClassWeights(std::span<const double> from, std::span<const double> to,
                        std::span<double> probabilities) {
  if (std::ranges::equal(from, to)) return;
  const size_t classes = std::max(from.size(), to.size());
  for (size_t first = 0; first < probabilities.size(); first += classes) {
    const std::span<double> own = probabilities.subspan(first, classes);
    for (size_t k = 0; k < classes; ++k)
      own[k] *= (to.empty() ? 1 : to[k]) / (from.empty() ? 1 : from[k]);
    const double total = std::reduce(own.begin(), own.end());
    for (double& probability : own) probability /= total;
  }
}

std::vector<double> WithClassWeights(std::span<const double> baseline,
                                     const OutputSpec& output_spec) {
  std::vector<double> weighted(baseline.begin(), baseline.end());
  ChangeClassWeights({}, output_spec.class_weights, weighted);
  return weighted;
}

Mean Mean::Of(std::span<const double> values) {
  if (values.empty()) return {};
  const long double mean = std::accumulate(values.begin(), values.end(), 0.0L) / values.size();
  long double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {static_cast<double>(mean),
          static_cast<double>(std::sqrt(squares / std::max<size_t>(values.size() - 1, 1))),
          values.size()};
}

double Mean::std_error() const { return spread / std::sqrt(static_cast<double>(count)); }

bool IsClearlyLower(std::span<const double> own, std::span<const double> other,
                    double design_effect) {
  SpillVector<double> gains(own.size());
  std::ranges::transform(other, own, gains.begin(), std::minus());
  const Mean gain = Mean::Of(gains);
  // Without the second term, rounding alone could set a model apart from its equal.
  return gain.count > 1 && gain.value > kOneSidedZ * gain.std_error() * std::sqrt(design_effect) +
                                            1e-9 * std::abs(Mean::Of(other).value);
}

std::string Rounded(double value) {
  const bool whole = std::abs(value) >= 1000 && std::abs(value) < 1e9;
  return whole ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

}  // namespace fitd
