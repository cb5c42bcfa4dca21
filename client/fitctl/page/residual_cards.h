// The parts of a page that show a regression's answers.
#pragma once

#include "client/fitctl/page/html.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd::fitctl {

// Answers against the truth, and the errors. Empty for a classification.
Html ResidualCards(const v1::Evaluation& evaluation);

}  // namespace fitd::fitctl
