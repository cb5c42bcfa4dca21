// The steps that a spec may put between the encoded columns and the learner.
#pragma once

#include "engine/base/params.h"
#include "engine/features/feature_step.h"
#include "engine/learners/learner.h"

namespace fitd {

struct StepSpec {
  std::string name;
  std::string summary;  // One sentence.
  std::vector<ParamSpec> options;
  absl::StatusOr<std::unique_ptr<const FeatureStep>> (*fit)(const Params& options,
                                                            const TrainingData& input,
                                                            uint64_t seed);
  absl::StatusOr<std::unique_ptr<const FeatureStep>> (*load)(const ArchiveReader& in,
                                                             std::span<const FeatureInfo> inputs);
  std::optional<FeatureNeeds> needs;  // Empty if it takes whatever the learner would.
  bool mixes_columns = false;         // Whether nothing of a single column is left after it.
  bool uses_targets = false;
  bool gives_missing_values = false;
};

std::span<const StepSpec> AllSteps();

absl::StatusOr<const StepSpec*> FindStep(std::string_view name);

}  // namespace fitd
