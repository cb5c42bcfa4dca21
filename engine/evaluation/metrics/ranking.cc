#include "engine/evaluation/metrics/ranking.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace fitd {

RankedScores::RankedScores(SpillVector<double> positive_scores, SpillVector<double> negative_scores)
    : positives(std::move(positive_scores)), negatives(std::move(negative_scores)) {
  std::ranges::sort(positives, std::greater());
  std::ranges::sort(negatives, std::greater());
}

RankedScores RankedScores::Of(const Labels& ground_truth, const Predictions& predictions,
                              size_t positive) {
  SpillVector<double> positives;
  SpillVector<double> negatives;
  for (size_t row = 0; row < ground_truth.rows(); ++row) {
    (static_cast<size_t>(ground_truth.classes[row]) == positive ? positives : negatives)
        .push_back(predictions[row][positive]);
  }
  return {std::move(positives), std::move(negatives)};
}

SpillVector<Cut> CutsOf(const RankedScores& scores) {
  const auto next = [](const SpillVector<double>& list, size_t taken) {
    return taken < list.size() ? list[taken] : -HUGE_VAL;
  };
  SpillVector<Cut> cuts;
  for (Cut cut;;) {
    cut.score =
        std::max(next(scores.positives, cut.positives), next(scores.negatives, cut.negatives));
    if (!std::isfinite(cut.score)) return cuts;
    while (next(scores.positives, cut.positives) == cut.score) ++cut.positives;
    while (next(scores.negatives, cut.negatives) == cut.score) ++cut.negatives;
    cuts.push_back(cut);
  }
}

double PrecisionAtTop(std::span<const Cut> cuts, double fraction) {
  const auto rows_of = [](const Cut& cut) {
    return static_cast<double>(cut.positives + cut.negatives);
  };
  const double rows = std::max(std::round(fraction * rows_of(cuts.back())), 1.0);
  const auto edge = std::ranges::lower_bound(cuts, rows, {}, rows_of);
  const Cut above = edge == cuts.begin() ? Cut() : edge[-1];
  const double part = (rows - rows_of(above)) / (rows_of(*edge) - rows_of(above));
  return std::lerp(static_cast<double>(above.positives), static_cast<double>(edge->positives),
                   part) /
         rows;
}

// A row's placement is the fraction of the other kind that it is rightly ordered against, a tie
// counting half. The area under the ROC curve is either kind's mean placement, and its variance is
// the sum of those two means' variances (DeLong, DeLong and Clarke-Pearson, 1988). Average
// precision weights the precision at each cut by the recall that it adds, with no interpolation.
RankingScores ScoreRanking(const RankedScores& scores) {
  if (scores.positives.empty()) return {};
  const auto positives = static_cast<double>(scores.positives.size());
  const auto negatives = static_cast<double>(scores.negatives.size());
  double precision_sum = 0;
  double ordered_pairs = 0;
  double positive_squares = 0;
  double negative_squares = 0;
  Cut above;
  for (const Cut& cut : CutsOf(scores)) {
    const auto caught = static_cast<double>(cut.positives - above.positives);
    const auto alarms = static_cast<double>(cut.negatives - above.negatives);
    const double beaten = negatives - static_cast<double>(cut.negatives) + alarms / 2;
    const double ahead = static_cast<double>(above.positives) + caught / 2;
    ordered_pairs += caught * beaten;
    positive_squares += caught * beaten * beaten;
    negative_squares += alarms * ahead * ahead;
    precision_sum += caught * static_cast<double>(cut.positives) /
                     static_cast<double>(cut.positives + cut.negatives);
    above = cut;
  }
  RankingScores result{.average_precision = precision_sum / positives};
  if (negatives == 0) return result;
  const double area = ordered_pairs / positives / negatives;
  result.roc_auc = area;
  if (positives > 1 && negatives > 1) {
    const auto variance_of_mean = [&](double squares, double own, double other) {
      return std::max(squares / (other * other) / own - area * area, 0.0) / (own - 1);
    };
    result.roc_auc_variance = variance_of_mean(positive_squares, positives, negatives) +
                              variance_of_mean(negative_squares, negatives, positives);
  }
  return result;
}

}  // namespace fitd
