// What makes a model a safe member of an ensemble.
#pragma once

#include <memory>

#include "engine/learners/model.h"

namespace fitd {

struct Adjustment {
  // For each numeric target, its lowest and then its highest prediction. One wild extrapolation
  // would otherwise outweigh all the other members. It may be empty.
  std::vector<double> bounds;
  // Temperature scaling: probabilities are raised to this power, and then sum to 1 again.
  double sharpness = 1;

  bool changes_nothing() const { return bounds.empty() && sharpness == 1; }
  // `scores` are row after row.
  void Apply(size_t outputs, std::span<double> scores) const;
};

// `model` itself, if the adjustment changes nothing. Else it saves that beside the model's arrays.
std::shared_ptr<const Model> Adjust(std::shared_ptr<const Model> model, size_t outputs,
                                    Adjustment adjustment);
// Of a model that may have been adjusted.
absl::StatusOr<Adjustment> LoadAdjustment(const ArchiveReader& in, const ModelShape& shape);

}  // namespace fitd
