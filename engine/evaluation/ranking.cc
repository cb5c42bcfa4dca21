#include "engine/evaluation/ranking.h"

#include <algorithm>
#include <functional>

namespace fitd {

// Lowers a threshold through the positives' distinct scores. The area under the ROC curve is the
// share of (positive, negative) pairs in the right order, a tie counting half. Average precision
// weights the precision at each threshold by the recall that it adds, with no interpolation.
RankingScores ScoreRanking(std::vector<double> positives, std::vector<double> negatives) {
  if (positives.empty()) return {};
  std::sort(positives.begin(), positives.end(), std::greater());
  std::sort(negatives.begin(), negatives.end(), std::greater());
  double ordered_pairs = 0;
  double precision_sum = 0;
  size_t caught = 0;
  size_t false_alarms = 0;
  while (caught < positives.size()) {
    const double threshold = positives[caught];
    const size_t caught_before = caught;
    while (caught < positives.size() && positives[caught] == threshold) ++caught;
    while (false_alarms < negatives.size() && negatives[false_alarms] > threshold) ++false_alarms;
    const size_t above = false_alarms;
    while (false_alarms < negatives.size() && negatives[false_alarms] == threshold) ++false_alarms;

    const auto added = static_cast<double>(caught - caught_before);
    const auto tied = static_cast<double>(false_alarms - above);
    ordered_pairs += added * (static_cast<double>(negatives.size() - false_alarms) + tied / 2);
    precision_sum +=
        added * static_cast<double>(caught) / static_cast<double>(caught + false_alarms);
  }
  const auto total = static_cast<double>(positives.size());
  RankingScores scores{.average_precision = precision_sum / total};
  if (!negatives.empty()) {
    scores.roc_auc = ordered_pairs / total / static_cast<double>(negatives.size());
  }
  return scores;
}

}  // namespace fitd
