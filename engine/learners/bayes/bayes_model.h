#pragma once

#include <memory>
#include <vector>

#include "engine/learners/model.h"

namespace fitd {

// A class's score is its bias plus a log likelihood from each feature. A feature has some entries,
// by its kind, and each entry has a value for each class:
//   a number: the mean, and the standard deviation (0 for every class if it tells nothing);
//   a category: the log probability of each level;
//   a count or an indicator: what one unit of it adds to the score.
// A gap adds nothing.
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

std::unique_ptr<const Model> MakeBayesModel(const ModelShape& shape, BayesTables tables);

absl::StatusOr<std::unique_ptr<const Model>> LoadBayesModel(const ArchiveReader& in,
                                                            const ModelShape& shape);

}  // namespace fitd
