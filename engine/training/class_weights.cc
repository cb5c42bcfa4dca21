#include "engine/training/class_weights.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/features/category_index.h"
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

absl::StatusOr<std::vector<double>> NamedFactors(const OutputSpec& output_spec,
                                                 const NamedNumbers& given) {
  std::vector<double> factors(output_spec.labels.size(), 1);
  const CategoryIndex index(output_spec.labels);
  for (const auto& [label, factor] : given) {
    const int32_t id = index.Find(label);
    if (id == kUnseenCode) {
      return Error(reason::kInvalidParameter, "class_weight names {}, which is no label of {}; {}",
                   Quote(label), Quote(output_spec.targets[0]), Suggest(label, output_spec.labels));
    }
    factors[id] = factor;
  }
  return factors;
}

}  // namespace

absl::StatusOr<std::vector<double>> ClassWeights(
    const OutputSpec& output_spec, const ParamMap& params,
    absl::FunctionRef<std::vector<double>()> fractions) {
  const auto hyperparameter = params.find(kClassWeight);
  if (hyperparameter == params.end() || hyperparameter->second == ParamValue("none"))
    return std::vector<double>();
  if (!output_spec.classifies()) {
    return Error(reason::kInvalidParameter,
                 "class_weight is for classification, but {} is predicted as a number; weigh rows "
                 "with `spec.weight_column`",
                 QuoteAll(output_spec.targets));
  }
  const auto* given = std::get_if<NamedNumbers>(&hyperparameter->second);
  return given != nullptr ? NamedFactors(output_spec, *given) : BalancedFactors(fractions());
}

absl::Status ApplyClassWeights(std::span<const double> class_weights,
                               std::span<const int32_t> classes, SpillVector<double>& weights) {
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
