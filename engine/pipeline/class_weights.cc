#include "engine/pipeline/class_weights.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/features/level_index.h"
#include "engine/learners/all_learners.h"

namespace fitd {
namespace {

// Gives each class that occurs the same total, and keeps the sum of all weights.
std::vector<double> BalancedFactors(std::span<const double> fractions) {
  const auto classes =
      static_cast<double>(std::ssize(fractions) - std::ranges::count(fractions, 0));
  std::vector<double> factors;
  for (const double fraction : fractions)
    factors.push_back(fraction > 0 ? 1 / (classes * fraction) : 1);
  return factors;
}

absl::StatusOr<std::vector<double>> NamedFactors(const Outcome& outcome,
                                                 const NamedNumbers& given) {
  std::vector<double> factors(outcome.labels.size(), 1);
  const LevelIndex index(outcome.labels);
  for (const auto& [label, factor] : given) {
    const int32_t id = index.Find(label);
    if (id == kUnseenCode) {
      return Error(reason::kInvalidParameter, "class_weight names {}, which is no label of {}; {}",
                   Quote(label), Quote(outcome.targets[0]), Suggest(label, outcome.labels));
    }
    factors[id] = factor;
  }
  return factors;
}

}  // namespace

absl::StatusOr<std::vector<double>> ClassWeights(
    const Outcome& outcome, const ParamMap& params,
    absl::FunctionRef<std::vector<double>()> fractions) {
  const auto setting = params.find(kClassWeight);
  if (setting == params.end() || setting->second == ParamValue("none"))
    return std::vector<double>();
  if (!outcome.classifies()) {
    return Error(reason::kInvalidParameter,
                 "class_weight is for classification, but {} is predicted as a number; weigh rows "
                 "with --weight-column",
                 QuoteAll(outcome.targets));
  }
  const auto* given = std::get_if<NamedNumbers>(&setting->second);
  return given != nullptr ? NamedFactors(outcome, *given) : BalancedFactors(fractions());
}

absl::Status ApplyClassWeights(std::span<const double> class_weights,
                               std::span<const int32_t> classes, std::vector<double>& weights) {
  if (class_weights.empty()) return absl::OkStatus();
  weights.resize(classes.size(), 1);
  for (size_t row = 0; row < classes.size(); ++row) {
    if (classes[row] < 0) continue;
    weights[row] *= class_weights[classes[row]];
    if (weights[row] > 0 && std::isfinite(weights[row])) continue;
    return Error(reason::kUnsuitableData, "class_weight takes a row's weight out of range");
  }
  return absl::OkStatus();
}

}  // namespace fitd
