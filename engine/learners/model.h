#pragma once

#include <cstddef>
#include <span>

#include "engine/base/archive.h"
#include "engine/features/feature_source.h"

namespace fitd {

enum class Task { kClassification, kRegression };

// What goes into a model and what comes out. The pipeline stores it, so models need not.
struct ModelShape {
  Task task;
  std::span<const FeatureInfo> features;
  size_t outputs;  // The number of classes, or of targets.
};

// A fitted model. It never changes, so any number of threads may share it.
class Model {
 public:
  virtual ~Model() = default;

  // Writes ModelShape::outputs values for each row, row after row: a probability for each class,
  // or a number for each target. Runs on the calling thread. The pipeline has checked and encoded
  // `rows`, so nothing here can fail.
  virtual void Predict(const FeatureBlock& rows, std::span<double> out) const = 0;

  virtual void Save(ArchiveWriter out) const = 0;
};

}  // namespace fitd
