// The parts of a page that show a search, or the learner "auto".
#pragma once

#include "client/fitctl/page/html.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {

// Empty if there was neither.
Html SearchCards(const v1::ModelVersion& version);

}  // namespace fitd::fitctl
