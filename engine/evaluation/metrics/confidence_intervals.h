#pragma once

#include "engine/evaluation/metrics/ranking.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// These add 95% confidence intervals for the main metrics that `evaluation` has of the same
// predictions.
void AddClassificationIntervals(const OutputSpec& output_spec, const Labels& ground_truth,
                                const Predictions& predictions, v1::Evaluation& evaluation);
void AddRegressionIntervals(const OutputSpec& output_spec, const Labels& ground_truth,
                            const Predictions& predictions, v1::Evaluation& evaluation);

// Only that of "roc_auc", for a ranking that is no classifier's.
void AddRocAucInterval(const RankingScores& ranking, v1::Evaluation& evaluation);

}  // namespace fitd
