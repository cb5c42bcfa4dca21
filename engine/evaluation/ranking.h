#pragma once

#include <optional>
#include <vector>

namespace fitd {

// How well scores put positive rows above negative ones.
struct RankingScores {
  std::optional<double> roc_auc;            // Needs rows of both kinds.
  std::optional<double> average_precision;  // Needs a positive row.
};

RankingScores ScoreRanking(std::vector<double> positives, std::vector<double> negatives);

}  // namespace fitd
