// The parts of a page that show a regression's predictions.
#pragma once

#include "client/fitctl/page/html.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd::fitctl {

// Predicted against actual values, and the errors. Empty for a classification.
Html ResidualCards(const v1::Evaluation& evaluation);

}  // namespace fitd::fitctl
