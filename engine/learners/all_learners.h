#pragma once

#include <span>
#include <string_view>

#include "engine/learners/learner.h"

namespace fitd {

// A parameter of every classifier that takes sample weights. The pipeline turns it into those.
inline constexpr std::string_view kClassWeight = "class_weight";

// Every learner. The API, the reference page and the conformance tests all read this one list.
std::span<const LearnerSpec> AllLearners();

absl::StatusOr<const LearnerSpec*> FindLearner(std::string_view name);

struct ConfiguredLearner {
  const LearnerSpec* spec = nullptr;
  LearnerTraits traits;  // Of a wrapper, narrowed to what its base can do.
  ParamMap params;       // Every one, with its default if it was not given.
  std::shared_ptr<const Learner> learner;
};

// A wrapper's parameter `base` names its base learner, and `base__KEY` sets that one's KEY.
absl::StatusOr<ConfiguredLearner> CreateLearner(std::string_view name, const ParamMap& given);

// Refuses a learner that this fitd lacks, or that cannot have made a model of this shape.
absl::StatusOr<std::unique_ptr<const Model>> LoadModel(std::string_view learner,
                                                       const ArchiveReader& in,
                                                       const ModelShape& shape);

}  // namespace fitd
