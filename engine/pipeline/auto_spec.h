#pragma once

#include "engine/learners/learner.h"

namespace fitd {

inline constexpr std::string_view kAutoLearner = "auto";

// The name, traits and parameters of "auto". It is a search among the learners, so it is not in
// their list and can create none.
const LearnerSpec& AutoSpec();

// The learners and "auto", sorted by name.
std::vector<const LearnerSpec*> ListedLearners();

}  // namespace fitd
