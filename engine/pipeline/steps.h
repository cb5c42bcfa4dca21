// The steps that a spec may put between the encoded columns and the learner.
#pragma once

#include "engine/base/params.h"
#include "engine/features/feature_step.h"

namespace fitd {

struct StepSpec {
  std::string name;
  std::string summary;  // One sentence.
  std::vector<ParamSpec> options;
  absl::StatusOr<std::unique_ptr<const FeatureStep>> (*fit)(const Params& options,
                                                            const FeatureSource& input);
  absl::StatusOr<std::unique_ptr<const FeatureStep>> (*load)(const ArchiveReader& in,
                                                             std::span<const FeatureInfo> inputs);
};

std::span<const StepSpec> AllSteps();

absl::StatusOr<const StepSpec*> FindStep(std::string_view name);

}  // namespace fitd
