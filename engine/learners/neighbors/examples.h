// What a model that predicts from its training rows remembers of them, besides their features.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/learners/learner.h"

namespace fitd {

struct Examples {
  static Examples Of(const TrainingData& data);
  static absl::StatusOr<Examples> Load(const ArchiveReader& in, const ModelShape& shape,
                                       size_t rows);
  void Save(ArchiveWriter out) const;

  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }

  std::vector<int32_t> classes;  // As in TrainingData.
  std::vector<double> targets;
  std::vector<double> weights;  // Above 0 and at most 1; empty if all are equal.
};

}  // namespace fitd
