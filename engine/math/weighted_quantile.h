#pragma once

#include <span>

namespace fitd {

struct WeightedValue {
  double value;
  double weight;
};

// The least value with at least `alpha` of the weight at or below it, by quickselect.
// It reorders `items`, of which there must be one.
double WeightedQuantile(std::span<WeightedValue> items, double alpha);

// Empty `weights` are all 1.
double WeightedQuantile(std::span<const double> values, std::span<const double> weights,
                        double alpha);

}  // namespace fitd
