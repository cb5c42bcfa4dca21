// The parts of a page that show a classifier's predictions.
#pragma once

#include "client/fitctl/page/html.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd::fitctl {

// The confusion matrix, each class's scores, and the curves. Empty for a regression.
Html ClassCards(const v1::Evaluation& evaluation);

}  // namespace fitd::fitctl
