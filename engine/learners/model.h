#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/base/archive.h"
#include "engine/features/feature_source.h"

namespace fitd {

enum class Task {
  kClassification,
  kRegression,
  kClustering,
  kProjection,
  kDensity,
  kOutliers,
  kPolicy
};

inline constexpr Task kTasks[] = {Task::kClassification, Task::kRegression, Task::kClustering,
                                  Task::kProjection,     Task::kDensity,    Task::kOutliers,
                                  Task::kPolicy};

// As people and model files spell it.
constexpr std::string_view NameOf(Task task) {
  constexpr std::string_view kNames[] = {"classification", "regression", "clustering", "projection",
                                         "density",        "outliers",   "policy"};
  return kNames[static_cast<size_t>(task)];
}

constexpr bool IsSupervised(Task task) {
  return task == Task::kClassification || task == Task::kRegression;
}
constexpr bool IsUnsupervised(Task task) { return !IsSupervised(task) && task != Task::kPolicy; }

// What one row costs. Stored by number.
enum class RowLoss : uint8_t {
  kSquared,   // The mean over the targets; for classes, the Brier score.
  kAbsolute,  // The mean over the targets.
  kLog,
  kPinball,
  kMistake,  // 1 for a wrong class.
  kPoisson,  // These three are deviances.
  kGamma,
  kTweedie,
  kSquaredLog,  // Of 1 plus each value.
  kRelative,    // The absolute error over the target's size.
};

// What a learner minimizes, and so what its model is judged by. The squared error also stands for
// learners that estimate means or probabilities in some other way.
struct TrainingLoss {
  RowLoss kind = RowLoss::kSquared;
  double quantile = 0.5;
  double tweedie_power = 1.5;

  bool predicts_quantile() const { return kind == RowLoss::kAbsolute || kind == RowLoss::kPinball; }
  bool is_deviance() const { return kind >= RowLoss::kPoisson && kind <= RowLoss::kTweedie; }
  // Of a deviance: the variance is proportional to this power of the mean.
  double variance_power() const {
    return kind == RowLoss::kPoisson ? 1 : kind == RowLoss::kGamma ? 2 : tweedie_power;
  }
  bool operator==(const TrainingLoss&) const = default;
};

// What goes into a model and what comes out. The pipeline stores it, so models need not.
struct ModelShape {
  Task task;
  std::span<const FeatureInfo> features;
  size_t outputs;  // The number of classes, targets or actions; 0 for an unsupervised task.
};

// How many scores give `outputs` values: one for each, but of two classes only class 1 has one,
// since it decides the other.
constexpr size_t ScoreCount(Task task, size_t outputs) {
  return task == Task::kClassification && outputs == 2 ? 1 : outputs;
}
constexpr size_t ScoreCount(const ModelShape& shape) {
  return ScoreCount(shape.task, shape.outputs);
}

// What some models can tell of a row besides their prediction.
enum class AuxiliaryOutput {
  kComponents,
  kNeighbors,
  kMemberships,     // The probability of each cluster.
  kReconstruction,  // The dense features, as the row's components give them back.
  kLosses,  // How badly an unsupervised model fits the row, and how badly its baseline does.
};

// A fitted model. It never changes, so any number of threads may share it.
class Model {
 public:
  virtual ~Model() = default;

  // Writes ModelShape::outputs values for each row, row after row: a probability for each class,
  // a number for each target, or a value for each action; for an unsupervised task, one for each of
  // OutputColumns(). Runs on the calling thread. The pipeline has checked and encoded
  // `rows`, so nothing here can fail.
  virtual void Predict(const FeatureBlock& rows, std::span<double> out) const = 0;

  // For an unsupervised task. The column "prediction" is a cluster's number, or 1 for an outlier.
  virtual std::vector<std::string> OutputColumns() const { return {}; }

  // False if a classifier's outputs, although they lie from 0 to 1 and sum to 1, only rank the
  // classes and the rows.
  virtual bool gives_probabilities() const { return true; }

  // The names of the auxiliary output's columns; empty if this model does not have it.
  virtual std::vector<std::string> AuxiliaryColumns(AuxiliaryOutput /*detail*/) const { return {}; }
  // Like Predict(), with a value for each of AuxiliaryColumns().
  virtual void PredictAuxiliary(AuxiliaryOutput /*detail*/, const FeatureBlock& /*rows*/,
                                std::span<double> /*out*/) const {}

  // Whether it predicts from training rows that it keeps, which its file then reveals.
  virtual bool holds_training_rows() const { return false; }
  // The memory that it takes by now, if that can be more than twice what it saves; else 0.
  virtual size_t memory_bytes() const { return 0; }

  // Predict() as tensor operations, if they can say the same. `features` has a column for each
  // feature, sparse ones too.
  virtual std::optional<Tensor> Export(const Tensor& features, const ModelShape& shape) const;

  virtual void Save(ArchiveWriter out) const = 0;
};

}  // namespace fitd
