#include "engine/math/weighted_quantile.h"

#include <algorithm>
#include <vector>

namespace fitd {

double WeightedQuantile(std::span<WeightedValue> items, double alpha) {
  const auto weight_of = [](std::span<const WeightedValue> some) {
    double sum = 0;
    for (const WeightedValue& item : some) sum += item.weight;
    return sum;
  };
  double wanted = alpha * weight_of(items);
  while (items.size() > 1) {
    const size_t half = items.size() / 2;
    std::ranges::nth_element(items, items.begin() + half, {}, &WeightedValue::value);
    const double lower = weight_of(items.first(half));
    items = lower >= wanted ? items.first(half) : items.subspan(half);
    if (lower < wanted) wanted -= lower;
  }
  return items[0].value;
}

double WeightedQuantile(std::span<const double> values, std::span<const double> weights,
                        double alpha) {
  std::vector<WeightedValue> items(values.size());
  for (size_t i = 0; i < items.size(); ++i)
    items[i] = {values[i], weights.empty() ? 1 : weights[i]};
  return WeightedQuantile(items, alpha);
}

}  // namespace fitd
