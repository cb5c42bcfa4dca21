#include "engine/pipeline/class_weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/features/level_index.h"
#include "engine/learners/all_learners.h"

namespace fitd {
namespace {

// Gives each class that occurs the same total, and keeps the sum of all weights.
std::vector<double> BalancedFactors(size_t labels, std::span<const int32_t> classes,
                                    std::span<const double> weights) {
  std::vector<double> totals(labels);
  for (size_t row = 0; row < classes.size(); ++row) {
    if (classes[row] >= 0) totals[classes[row]] += weights[row];
  }
  const double each = std::accumulate(totals.begin(), totals.end(), 0.0) /
                      static_cast<double>(labels - std::count(totals.begin(), totals.end(), 0));
  for (double& total : totals) total = each / total;
  return totals;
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

absl::Status ApplyClassWeights(const Outcome& outcome, const ParamMap& params,
                               std::span<const int32_t> classes, std::vector<double>& weights) {
  const auto setting = params.find(kClassWeight);
  if (setting == params.end() || setting->second == ParamValue("none")) return absl::OkStatus();
  if (!outcome.classifies()) {
    return Error(reason::kInvalidParameter,
                 "class_weight is for classification, but {} is predicted as a number; weigh rows "
                 "with --weight-column",
                 QuoteAll(outcome.targets));
  }
  weights.resize(classes.size(), 1);
  const auto* given = std::get_if<NamedNumbers>(&setting->second);
  FITD_ASSIGN_OR_RETURN(const std::vector<double> factors,
                        given != nullptr
                            ? NamedFactors(outcome, *given)
                            : BalancedFactors(outcome.labels.size(), classes, weights));
  for (size_t row = 0; row < classes.size(); ++row) {
    if (classes[row] < 0) continue;
    weights[row] *= factors[classes[row]];
    if (weights[row] > 0 && std::isfinite(weights[row])) continue;
    return Error(reason::kUnsuitableData, "class_weight takes a row's weight out of range");
  }
  return absl::OkStatus();
}

}  // namespace fitd
