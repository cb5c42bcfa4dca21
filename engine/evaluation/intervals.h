#pragma once

#include "engine/evaluation/ranking.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// Adds 95% confidence intervals for the main metrics to what Measure() made of the same answers.
void AddIntervals(const OutputSpec& output_spec, const Labels& ground_truth,
                  const Predictions& predictions, v1::Evaluation& evaluation);

// Only that of "roc_auc", for a ranking that is no classifier's.
void AddRocAucInterval(const RankingScores& ranking, v1::Evaluation& evaluation);

}  // namespace fitd
