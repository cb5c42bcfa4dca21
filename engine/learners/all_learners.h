#pragma once

#include <span>
#include <string_view>

#include "engine/learners/learner.h"

namespace fitd {

// Every learner. The API, the reference page and the conformance tests all read this one list.
std::span<const LearnerSpec> AllLearners();

absl::StatusOr<const LearnerSpec*> FindLearner(std::string_view name);

}  // namespace fitd
