#include "engine/learners/clusters/seeding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

struct WeightedSample {
  std::vector<RowIndex> rows;
  std::vector<double> weights;
};

// Half of a row's chance is by its weight and half by its cost, so a small, far cluster is not
// missed (Bachem, Lucic and Krause, 2018). A drawn row stands for those that were passed over.
WeightedSample DrawCoreset(const ClusterRows& rows, std::span<const double> costs, size_t size,
                           Random& random) {
  double weight = 0;
  double cost = 0;
  for (size_t row = 0; row < costs.size(); ++row) {
    weight += rows.WeightOf(row);
    cost += rows.WeightOf(row) * costs[row];
  }
  WeightedSample sample;
  for (RowIndex row = 0; row < costs.size(); ++row) {
    const double fraction =
        rows.WeightOf(row) * (1 / weight + (cost > 0 ? costs[row] / cost : 1 / weight)) / 2;
    const double probability =
        size >= costs.size() ? 1 : std::min(static_cast<double>(size) * fraction, 1.0);
    if (random.Uniform() >= probability) continue;
    sample.rows.push_back(row);
    sample.weights.push_back(rows.WeightOf(row) / probability);
  }
  return sample;
}

// `totals` are running sums, of which the last is above 0.
size_t DrawBy(std::span<const double> totals, Random& random) {
  const size_t drawn =
      std::ranges::upper_bound(totals, random.Uniform() * totals.back()) - totals.begin();
  return std::min(drawn, totals.size() - 1);
}

}  // namespace

Seeds ChooseSeeds(const ClusterRows& rows, std::span<const double> costs, size_t clusters,
                  Random random) {
  const size_t size = std::max(std::min<size_t>(8192, rows.most_picked()), 32 * clusters);
  const WeightedSample sample = DrawCoreset(rows, costs, size, random);
  const Points points = rows.Pick(sample.rows);
  const size_t tries = 2 + static_cast<size_t>(std::log(static_cast<double>(clusters)));
  Seeds seeds{Matrix(rows.origin().size(), clusters), 0};
  std::vector<double> least(points.size(), HUGE_VAL);  // Each point's weight times its cost so far.
  std::vector<double> totals(points.size());
  std::partial_sum(sample.weights.begin(), sample.weights.end(), totals.begin());
  const double total_weight = totals.back();
  for (size_t k = 0; k < clusters; ++k) {
    if (totals.back() == 0) {
      std::ranges::copy(seeds.centers.column(0), seeds.centers.column(k).begin());
      continue;
    }
    std::vector<size_t> drawn(k == 0 ? 1 : tries);
    for (size_t& point : drawn) point = DrawBy(totals, random);
    std::vector<std::vector<double>> outcomes(drawn.size(), least);
    std::vector<double> sums(drawn.size());
    ParallelFor(drawn.size(), [&](size_t t) {
      for (size_t i = 0; i < points.size(); ++i) {
        outcomes[t][i] =
            std::min(least[i], sample.weights[i] *
                                   PairSum(rows.metric().pairing(), points[i], points[drawn[t]]));
      }
      sums[t] = std::accumulate(outcomes[t].begin(), outcomes[t].end(), 0.0);
    });
    const size_t best = std::ranges::min_element(sums) - sums.begin();
    points[drawn[best]].AddTo(seeds.centers.column(k), 1);
    least = std::move(outcomes[best]);
    std::partial_sum(least.begin(), least.end(), totals.begin());
  }
  seeds.mean_cost = totals.back() / total_weight;
  return seeds;
}

}  // namespace fitd
