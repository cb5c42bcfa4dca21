#include "engine/evaluation/answers.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace fitd {
namespace {

double ClassLoss(RowLoss loss, const Outcome& outcome, int32_t actual,
                 std::span<const double> chances) {
  constexpr double kLeast = std::numeric_limits<double>::epsilon();
  if (loss == RowLoss::kLog) return -std::log(std::clamp(chances[actual], kLeast, 1 - kLeast));
  if (loss == RowLoss::kMistake) return outcome.Decide(chances) != actual ? 1 : 0;
  double sum = 0;
  for (int32_t k = 0; k < std::ssize(chances); ++k) {
    const double error = chances[k] - (k == actual ? 1 : 0);
    sum += error * error;
  }
  // With two classes, both terms are the same error, which by convention counts once.
  return chances.size() == 2 ? sum / 2 : sum;
}

}  // namespace

RowLoss PlainLoss(const Outcome& outcome) {
  return outcome.classifies() && !outcome.has_probabilities ? RowLoss::kMistake : RowLoss::kSquared;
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
      const double error = answers[row][k] - truth.targets[k][row];
      losses[row] += share * (loss == RowLoss::kAbsolute ? std::abs(error) : error * error);
    }
  }
  return losses;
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

bool IsClearlyLower(std::span<const double> own, std::span<const double> other) {
  constexpr double kOneSidedZ = 1.645;
  std::vector<double> gains(own.size());
  std::ranges::transform(other, own, gains.begin(), std::minus());
  const Mean gain = Mean::Of(gains);
  // Without the second term, rounding alone could set a model apart from its equal.
  return gain.count > 1 &&
         gain.value > kOneSidedZ * gain.std_error() + 1e-9 * std::abs(Mean::Of(other).value);
}

std::string Rounded(double value) {
  const bool whole = std::abs(value) >= 1000 && std::abs(value) < 1e9;
  return whole ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

}  // namespace fitd
