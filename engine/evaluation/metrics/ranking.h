// How well scores put the rows of one class above the others.
#pragma once

#include <optional>
#include <vector>

#include "engine/evaluation/metrics/losses.h"

namespace fitd {

// Both lists descend.
struct RankedScores {
  SpillVector<double> positives;
  SpillVector<double> negatives;

  RankedScores(SpillVector<double> positive_scores, SpillVector<double> negative_scores);
  static RankedScores Of(const Labels& ground_truth, const Predictions& predictions,
                         size_t positive);
};

// How many rows of each kind reach a score.
struct Cut {
  double score = 0;
  size_t positives = 0;
  size_t negatives = 0;
};

// One for each distinct score, from the highest down.
SpillVector<Cut> CutsOf(const RankedScores& scores);

// The fraction of positives among the top `fraction` of all rows. Rows that tie at the edge count
// in proportion.
double PrecisionAtTop(std::span<const Cut> cuts, double fraction);

struct RankingScores {
  std::optional<double> roc_auc;            // Needs rows of both kinds.
  std::optional<double> roc_auc_variance;   // Needs two of each.
  std::optional<double> average_precision;  // Needs a positive row.
};

RankingScores ScoreRanking(const RankedScores& scores);

}  // namespace fitd
