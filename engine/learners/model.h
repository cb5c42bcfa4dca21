#pragma once

#include <cstddef>
#include <span>

#include <string>
#include <vector>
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

// What some models can tell of a row besides their answer.
enum class Detail { kComponents, kNeighbors };

// A fitted model. It never changes, so any number of threads may share it.
class Model {
 public:
  virtual ~Model() = default;

  // Writes ModelShape::outputs values for each row, row after row: a probability for each class,
  // or a number for each target. Runs on the calling thread. The pipeline has checked and encoded
  // `rows`, so nothing here can fail.
  virtual void Predict(const FeatureBlock& rows, std::span<double> out) const = 0;

  // False if a classifier's outputs, although they lie from 0 to 1 and sum to 1, only rank the
  // classes and the rows.
  virtual bool gives_probabilities() const { return true; }

  // The names of the detail's columns; empty if this model does not have it.
  virtual std::vector<std::string> DetailColumns(Detail /*detail*/) const { return {}; }
  // Like Predict(), with a value for each of DetailColumns().
  virtual void PredictDetail(Detail /*detail*/, const FeatureBlock& /*rows*/,
                             std::span<double> /*out*/) const {}

  virtual void Save(ArchiveWriter out) const = 0;
};

}  // namespace fitd
