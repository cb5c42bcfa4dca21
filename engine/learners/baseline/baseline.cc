#include <algorithm>

#include "engine/learners/learner.h"

namespace fitd {
namespace {

class ConstantModel : public Model {
 public:
  explicit ConstantModel(std::vector<double> answer) : answer_(std::move(answer)) {}

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    for (size_t row = 0; row < rows.rows; ++row) {
      std::copy(answer_.begin(), answer_.end(), &out[row * answer_.size()]);
    }
  }

  void Save(ArchiveWriter out) const override { out.Put("answer", answer_); }

 private:
  std::vector<double> answer_;
};

class Baseline : public Learner {
 public:
  FeatureNeeds needs() const override {
    return {.native_categories = true,
            .wide_categories = true,
            .native_gaps = true,
            .standardized = false};
  }

  double EstimateBytes(size_t /*rows*/, const ModelShape& shape) const override {
    return static_cast<double>(shape.outputs * sizeof(double));
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& /*context*/) const override {
    return FitResult{std::make_unique<ConstantModel>(BaselineAnswer(data))};
  }
};

}  // namespace

LearnerSpec BaselineSpec() {
  return {
      .name = "baseline",
      .summary =
          "Always answers the mean, or the classes' shares: the score that a model must beat.",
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
        FITD_ASSIGN_OR_RETURN(std::vector<double> answer, in.GetFinite("answer", shape.outputs));
        return std::make_unique<ConstantModel>(std::move(answer));
      },
  };
}

}  // namespace fitd
