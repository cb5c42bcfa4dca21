#include "engine/pipeline/steps.h"

#include "engine/base/wording.h"
#include "engine/features/polynomial_step.h"
#include "engine/pipeline/projection_steps.h"

namespace fitd {

std::span<const StepSpec> AllSteps() {
  static const auto& steps = *new std::vector<StepSpec>{
      {"polynomial", "Adds the powers and products of the encoded features, after their scaling.",
       PolynomialOptions(),
       [](const Params& options, const TrainingData& input, uint64_t) {
         return FitPolynomialStep(options, input.features);
       },
       LoadPolynomialStep},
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
