// What mlp, cnn and rnn have in common: all but how they find their input, and their default
// layers.
#pragma once

#include "engine/learners/learner.h"
#include "engine/learners/neural/layer.h"

namespace fitd {

class NetworkLearner : public Learner {
 public:
  explicit NetworkLearner(Params params) : params_(std::move(params)) {}

  // It standardizes for itself, so that an image's pixels are treated alike.
  FeatureNeeds needs() const override { return {.standardized = false}; }

  TrainingLoss LossFor(Task task) const override {
    return {task == Task::kClassification ? RowLoss::kLog : RowLoss::kSquared};
  }
  double EstimateBytes(size_t rows, const ModelShape& shape) const final;
  absl::StatusOr<FitResult> Fit(const TrainingData& data, const FitContext& context) const final;

 protected:
  struct Input {
    Shape shape;
    size_t first_feature = 0;
  };
  virtual absl::StatusOr<Input> FindInput(std::span<const FeatureInfo> features) const = 0;
  virtual std::string DefaultLayers(const Shape& input) const = 0;

  const Params& params() const { return params_; }
  // These end in a space, or are empty.
  std::string DropoutLayer() const;
  std::string DenseLayer(double units) const;

 private:
  std::string LayersFor(const Shape& input) const;

  Params params_;
};

}  // namespace fitd
