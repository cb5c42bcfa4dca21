// The parts of a page that show scores.
#pragma once

#include "client/fitctl/page/html.h"
#include "client/fitctl/text/text_table.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd::fitctl {

// The few most informative scores, large.
Html ScoreTiles(const v1::Evaluation& evaluation);
Html ScoreTiles(const v1::CrossValidation& result);
// A table whose rows start with a metric's name, with what each metric means.
Html ExplainedScores(const TextTable& scores);
Html FoldCards(const v1::CrossValidation& result);

}  // namespace fitd::fitctl
