#include "engine/evaluation/answers.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/math/weighted_quantile.h"

namespace fitd {
namespace {

double ClassLoss(RowLoss loss, const Outcome& outcome, int32_t actual,
                 std::span<const double> chances) {
  constexpr double kLeast = std::numeric_limits<double>::epsilon();
  const bool is_known = actual < std::ssize(chances);
  if (loss == RowLoss::kLog)
    return -std::log(std::clamp(is_known ? chances[actual] : 0, kLeast, 1 - kLeast));
  if (loss == RowLoss::kMistake) return outcome.Decide(chances) != actual ? 1 : 0;
  double sum = is_known ? 0 : 1;
  for (int32_t k = 0; k < std::ssize(chances); ++k) {
    const double error = chances[k] - (k == actual ? 1 : 0);
    sum += error * error;
  }
  // With two classes, both terms are the same error, which by convention counts once.
  return chances.size() == 2 ? sum / 2 : sum;
}

double NumberLoss(RowLoss loss, const Outcome& outcome, double error) {
  if (loss == RowLoss::kPinball) return error * ((error > 0 ? 1 : 0) - outcome.loss.quantile);
  return loss == RowLoss::kAbsolute ? std::abs(error) : error * error;
}

bool IsRootOfMean(RowLoss loss, const Outcome& outcome) {
  return loss == RowLoss::kSquared && !outcome.classifies();
}

}  // namespace

RowLoss TrainedLoss(const Outcome& outcome) {
  return outcome.classifies() && !outcome.has_probabilities ? RowLoss::kMistake : outcome.loss.kind;
}

std::vector<double> RowLosses(RowLoss loss, const Outcome& outcome, const Truth& truth,
                              const Answers& answers) {
  std::vector<double> losses(truth.rows());
  for (size_t row = 0; row < truth.classes.size(); ++row) {
    losses[row] = ClassLoss(loss, outcome, truth.classes[row], answers[row]);
  }
  const double share = 1 / static_cast<double>(outcome.outputs());
  for (size_t k = 0; k < truth.targets.size(); ++k) {
    for (size_t row = 0; row < losses.size(); ++row) {
      losses[row] += share * NumberLoss(loss, outcome, answers[row][k] - truth.targets[k][row]);
    }
  }
  return losses;
}

std::vector<double> WeightedLosses(RowLoss loss, const Outcome& outcome, const Truth& truth,
                                   const Answers& answers, std::vector<double> weights) {
  std::vector<double> losses = RowLosses(loss, outcome, truth, answers);
  if (weights.empty() && outcome.class_weights.empty()) return losses;
  weights.resize(losses.size(), 1);
  for (size_t row = 0; row < truth.classes.size(); ++row) {
    if (truth.classes[row] < std::ssize(outcome.class_weights))
      weights[row] *= outcome.class_weights[truth.classes[row]];
  }
  const double mean_weight = Mean::Of(weights).value;
  for (size_t row = 0; row < losses.size(); ++row) losses[row] *= weights[row] / mean_weight;
  return losses;
}

std::string MetricOf(RowLoss loss, const Outcome& outcome) {
  constexpr const char* kNames[] = {"brier", "mae", "log_loss", "pinball_loss", "error_rate"};
  return IsRootOfMean(loss, outcome) ? "rmse" : kNames[static_cast<size_t>(loss)];
}

double MetricValue(RowLoss loss, const Outcome& outcome, std::span<const double> losses) {
  const double mean = Mean::Of(losses).value;
  return IsRootOfMean(loss, outcome) ? std::sqrt(mean) : mean;
}

std::vector<double> BestConstant(const Outcome& outcome, const Truth& truth) {
  std::vector<double> constant(outcome.outputs());
  for (const int32_t label : truth.classes) ++constant[label];
  for (size_t k = 0; k < constant.size(); ++k) {
    constant[k] = outcome.classifies() ? constant[k] / static_cast<double>(truth.rows())
                  : outcome.loss.predicts_quantile()
                      ? WeightedQuantile(truth.targets[k], {}, outcome.loss.quantile)
                      : Mean::Of(truth.targets[k]).value;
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

std::vector<double> WithClassWeights(std::span<const double> baseline, const Outcome& outcome) {
  std::vector<double> weighted(baseline.begin(), baseline.end());
  ChangeClassWeights({}, outcome.class_weights, weighted);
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
  std::vector<double> gains(own.size());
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
