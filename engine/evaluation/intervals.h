#pragma once

#include "engine/evaluation/answers.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// Adds 95% confidence intervals for the main metrics to what Measure() made of the same answers.
void AddIntervals(const Outcome& outcome, const Truth& truth, const Answers& answers,
                  v1::Evaluation& evaluation);

}  // namespace fitd
