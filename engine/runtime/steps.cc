#include "engine/runtime/steps.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/features/polynomial_step.h"
#include "engine/learners/all_learners.h"
#include "engine/learners/blocks.h"
#include "engine/learners/stored_features.h"
#include "engine/math/tensor.h"
#include "engine/runtime/arithmetic_step.h"

namespace fitd {
namespace {

using FittedStep = absl::StatusOr<std::unique_ptr<const FeatureStep>>;

constexpr uint32_t kMaxStoredClasses = 100'000;

// Replaces the features by a learner's components.
class ProjectionStep final : public FeatureStep {
 public:
  // Fails with `no_axes` if the model has no components.
  static FittedStep Create(std::string_view learner, std::unique_ptr<const Model> model,
                           size_t classes, absl::Status no_axes) {
    if (model->AuxiliaryColumns(AuxiliaryOutput::kComponents).empty()) return no_axes;
    return std::make_unique<ProjectionStep>(learner, std::move(model), classes);
  }

  ProjectionStep(std::string_view learner, std::unique_ptr<const Model> model, size_t classes)
      : learner_(learner), model_(std::move(model)), classes_(classes) {
    for (std::string& name : model_->AuxiliaryColumns(AuxiliaryOutput::kComponents)) {
      features_.push_back(
          {.name = std::move(name), .column = static_cast<uint32_t>(features_.size())});
    }
  }

  std::string_view name() const override { return learner_; }
  std::span<const FeatureInfo> features() const override { return features_; }

  std::unique_ptr<const FeatureSource> Apply(const FeatureSource& input) const override {
    return std::make_unique<StoredFeatures>(
        features_, PredictInBlocks(*model_, input, AuxiliaryOutput::kComponents));
  }

  // A component mixes all columns, so none can be credited with what it is worth.
  std::vector<double> TraceImportances(std::span<const double> /*importances*/) const override {
    return {};
  }

  std::optional<Tensor> Export(const Tensor& /*inputs*/) const override { return std::nullopt; }

  void Save(ArchiveWriter out) const override {
    out.PutScalar<uint32_t>("classes", classes_);
    model_->Save(out.Section("model"));
  }

 private:
  std::string learner_;
  std::unique_ptr<const Model> model_;
  size_t classes_;
  std::vector<FeatureInfo> features_;
};

FittedStep FitProjection(std::string_view learner, const Params& options, const TrainingData& input,
                         uint64_t seed) {
  FITD_ASSIGN_OR_RETURN(const ConfiguredLearner configured,
                        CreateLearner(learner, options.values()));
  FITD_ASSIGN_OR_RETURN(FitResult fit, configured.learner->Fit(input, {seed}));
  return ProjectionStep::Create(
      learner, std::move(fit.model), input.outputs,
      Error(reason::kUnsuitableData, "the step {} finds no direction in which the rows differ",
            learner));
}

FittedStep LoadProjection(std::string_view learner, Task task, const ArchiveReader& in,
                          std::span<const FeatureInfo> inputs) {
  FITD_ASSIGN_OR_RETURN(const uint32_t classes, in.GetScalar<uint32_t>("classes"));
  if (task == Task::kClassification && (classes < 2 || classes > kMaxStoredClasses))
    return in.Damaged("classes", "is out of range");
  FITD_ASSIGN_OR_RETURN(auto model,
                        LoadModel(learner, in.Section("model"), {task, inputs, classes}));
  return ProjectionStep::Create(learner, std::move(model), classes,
                                in.Damaged("model", "has no components"));
}

std::vector<ParamSpec> StepOptionsOf(std::string_view learner) {
  std::vector<ParamSpec> options = FindLearner(learner).value()->params;
  std::erase_if(options, [](const ParamSpec& option) { return option.name == kClassWeight; });
  return options;
}

StepSpec PcaStep() {
  return {"pca",
          "Replaces the features, text's too, by their principal components.",
          StepOptionsOf("pca"),
          [](const Params& options, const TrainingData& input, uint64_t seed) {
            return FitProjection("pca", options, {input.features, Task::kProjection, 0}, seed);
          },
          [](const ArchiveReader& in, std::span<const FeatureInfo> inputs) {
            return LoadProjection("pca", Task::kProjection, in, inputs);
          },
          FeatureNeeds{.sparse = true},
          /*mixes_columns=*/true};
}

StepSpec LdaStep() {
  return {"lda",
          "Replaces the features by the directions in which the classes differ most.",
          StepOptionsOf("lda"),
          [](const Params& options, const TrainingData& input, uint64_t seed) -> FittedStep {
            if (input.task == Task::kClassification)
              return FitProjection("lda", options, input, seed);
            return Error(reason::kInvalidParameter,
                         "the step lda needs a target of classes; for numbers use pca");
          },
          [](const ArchiveReader& in, std::span<const FeatureInfo> inputs) {
            return LoadProjection("lda", Task::kClassification, in, inputs);
          },
          CreateLearner("lda", {}).value().learner->needs(),
          /*mixes_columns=*/true,
          /*uses_targets=*/true};
}

}  // namespace

std::span<const StepSpec> AllSteps() {
  static const auto& steps = *new std::vector<StepSpec>{
      {"polynomial", "Adds the powers and products of the encoded features, after their scaling.",
       PolynomialOptions(),
       [](const Params& options, const TrainingData& input, uint64_t) {
         return FitPolynomialStep(options, input.features);
       },
       LoadPolynomialStep},
      ArithmeticStepSpec(),
      PcaStep(),
      LdaStep(),
  };
  return steps;
}

absl::StatusOr<const StepSpec*> FindStep(std::string_view name) {
  std::vector<std::string> names;
  for (const StepSpec& step : AllSteps()) {
    if (step.name == name) return &step;
    names.push_back(step.name);
  }
  return Error(reason::kInvalidRequest, "there is no step {}; {}", Quote(name),
               Suggest(name, names));
}

}  // namespace fitd
