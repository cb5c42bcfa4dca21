// The parts of a page that show segments, time, partial dependence and SHAP values.
#pragma once

#include "client/fitctl/page/html.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd::fitctl {

Html InspectionCards(const v1::Evaluation& evaluation);

}  // namespace fitd::fitctl
