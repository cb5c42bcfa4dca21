#pragma once

#include <vector>

#include "fitd/v1/learner.pb.h"

namespace fitd {

// Every learner as the API describes it, sorted by name.
std::vector<v1::Learner> DescribeLearners();

}  // namespace fitd
