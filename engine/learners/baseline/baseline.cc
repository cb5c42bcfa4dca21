#include <algorithm>

#include "engine/learners/learner.h"
#include "engine/math/tensor.h"

namespace fitd {
namespace {

class ConstantModel : public Model {
 public:
  explicit ConstantModel(std::vector<double> prediction) : prediction_(std::move(prediction)) {}

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    for (size_t row = 0; row < rows.rows; ++row) {
      std::copy(prediction_.begin(), prediction_.end(), &out[row * prediction_.size()]);
    }
  }

  std::optional<Tensor> Export(const Tensor& features, const ModelShape& /*shape*/) const override {
    return RepeatForRows(features, prediction_);
  }

  void Save(ArchiveWriter out) const override { out.Put("answer", prediction_); }

 private:
  std::vector<double> prediction_;
};

class Baseline : public Learner {
 public:
  FeatureNeeds needs() const override {
    return {.native_categories = true,
            .wide_categories = true,
            .native_missing = true,
            .standardized = false};
  }

  double EstimateBytes(size_t /*rows*/, const ModelShape& shape) const override {
    return static_cast<double>(shape.outputs * sizeof(double));
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& /*context*/) const override {
    return FitResult{std::make_unique<ConstantModel>(BaselinePrediction(data))};
  }
};

}  // namespace

LearnerSpec BaselineSpec() {
  return {
      .name = "baseline",
      .summary =
          "Always predicts the mean, or the class frequencies: the score that a model must beat.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression},
                 .several_targets = true,
                 .row_weights = true,
                 .exact_weights = true,
                 .uses_features = false,
                 .explainability = Explainability::kHigh},
      .create = [](const Params&) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<Baseline>();
      },
      .load = [](const ArchiveReader& in,
                 const ModelShape& shape) -> absl::StatusOr<std::unique_ptr<const Model>> {
        FITD_ASSIGN_OR_RETURN(std::vector<double> prediction,
                              in.GetFinite("answer", shape.outputs));
        return std::make_unique<ConstantModel>(std::move(prediction));
      },
  };
}

}  // namespace fitd
