#pragma once

#include <vector>

#include "engine/learners/model.h"

namespace fitd {

// A class's score is its bias plus a log likelihood from each feature. A feature has some entries,
// by its kind, and each entry has a value for each class:
//   a number: the mean, and the standard deviation (0 for every class if it tells nothing);
//   a categorical feature: the log probability of each category;
//   a count or an indicator: what one unit of it adds to the score.
// A missing value adds nothing.
struct BayesTables {
  explicit BayesTables(const ModelShape& shape);

  std::span<double> entry(size_t feature, size_t index = 0) {
    return {&values[(starts[feature] + index) * classes], classes};
  }
  std::span<const double> entry(size_t feature, size_t index = 0) const {
    return {&values[(starts[feature] + index) * classes], classes};
  }

  size_t classes;
  std::vector<size_t> starts;  // Each feature's first entry, and then the number of entries.
  std::vector<double> biases;
  std::vector<double> values;
};

// All that naive Bayes needs of its rows, so that more can be added later. Weights are in `unit`s.
struct BayesSums {
  explicit BayesSums(const ModelShape& shape);

  // Adds the rows of `other`.
  void Add(const BayesSums& other, std::span<const FeatureInfo> features);

  // Its biases are the classes' weights. A number has the mean and the deviation, and the others
  // sums.
  BayesTables tables;
  // For each dense feature and class: of the rows without a missing value.
  std::vector<double> number_weights;
  double unit = 1;
};

struct BayesSmoothing {
  double alpha;
  double variance_fraction;
  bool fit_prior;
};

BayesTables ToLikelihoods(const BayesSums& sums, std::span<const FeatureInfo> features,
                          const BayesSmoothing& smoothing);

}  // namespace fitd
