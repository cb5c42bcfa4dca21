#pragma once

#include "engine/evaluation/assessment.h"

namespace fitd {

// Estimates a policy's value from logged transitions alone, by nearest neighbours (Ormoneit and
// Sen, 2002). A state is worth the mean, over the nearest logged rows that took the policy's
// action, of the reward plus the discounted worth of the next state. The model's own values, which
// the search for the best action inflates, play no part.
std::unique_ptr<Assessment> AssessPolicy(const Pipeline& pipeline);

}  // namespace fitd
