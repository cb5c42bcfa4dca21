// Scores from answers. docs/evaluation.md defines each; they agree with scikit-learn's.
#pragma once

#include <span>

#include "engine/base/status.h"
#include "engine/pipeline/outcome.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {

// Refuses a threshold or costs that are out of range, or that do not suit the outcome.
absl::Status CheckDecision(const Outcome& outcome, const v1::DecisionOptions& decision);

// Scores at least one row. `scores` holds outcome.outputs() values for each row of `truth`, and
// `baseline` one answer for all of them.
v1::Evaluation Measure(const Outcome& outcome, const Truth& truth, std::span<const double> scores,
                       std::span<const double> baseline, const v1::DecisionOptions& decision = {});

}  // namespace fitd
