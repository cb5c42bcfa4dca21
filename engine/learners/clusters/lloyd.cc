#include "engine/learners/clusters/lloyd.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/learners/clusters/seeding.h"
#include "engine/math/weighted_quantile.h"

namespace fitd {
namespace {

void MoveToMedians(const ClusterRows& rows, const Partition& partition, Matrix& centers) {
  ParallelFor(centers.rows(), [&](size_t j) {
    std::vector<double> values(partition.labels.size());
    rows.data().features.Read(j, Rows::All(values.size()), values.data());
    std::vector<std::vector<WeightedValue>> members(centers.columns());
    for (size_t k = 0; k < members.size(); ++k) members[k].reserve(partition.sizes[k]);
    for (size_t row = 0; row < values.size(); ++row)
      members[partition.labels[row]].push_back({values[row], rows.WeightOf(row)});
    for (size_t k = 0; k < members.size(); ++k) {
      if (!members[k].empty())
        centers(j, k) = rows.metric().FactorOf(j) * WeightedQuantile(members[k], 0.5);
    }
  });
}

// To where each cluster's rows cost least. An empty cluster's center stays.
void MoveCenters(const ClusterRows& rows, const Partition& partition, Matrix& centers) {
  if (rows.metric().pairing() == Pairing::kAbsoluteDifference)
    return MoveToMedians(rows, partition, centers);
  for (size_t k = 0; k < centers.columns(); ++k) {
    if (partition.sizes[k] == 0 || partition.weights[k] <= 0) continue;
    for (size_t j = 0; j < centers.rows(); ++j)
      centers(j, k) = rows.origin()[j] + partition.sums(j, k) / partition.weights[k];
  }
}

// Puts the centers of empty clusters on the costliest rows, if those cost more than `least`.
bool Relocate(const ClusterRows& rows, const Partition& partition, double least, Matrix& centers) {
  std::vector<double> costs;
  bool moved = false;
  for (size_t k = 0; k < centers.columns(); ++k) {
    if (partition.sizes[k] > 0) continue;
    if (costs.empty()) costs = rows.Costs(centers, partition.labels);
    const auto row = static_cast<RowIndex>(std::ranges::max_element(costs) - costs.begin());
    if (std::exchange(costs[row], 0) <= least) break;
    std::ranges::fill(centers.column(k), 0);
    rows.Pick({&row, 1})[0].AddTo(centers.column(k), 1);
    moved = true;
  }
  return moved;
}

double WeightedSum(const ClusterRows& rows, std::span<const double> costs) {
  double sum = 0;
  for (size_t row = 0; row < costs.size(); ++row) sum += rows.WeightOf(row) * costs[row];
  return sum;
}

// Drops the empty clusters, and numbers the others by falling weight.
void Keep(const Matrix& centers, Partition partition, Clustering& out) {
  std::vector<int32_t> order(centers.columns());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int32_t k) { return partition.sizes[k] == 0; });
  std::ranges::stable_sort(order, std::greater(), [&](int32_t k) { return partition.weights[k]; });
  std::vector<int32_t> numbers(centers.columns());
  out.centers = Matrix(centers.rows(), order.size());
  for (size_t k = 0; k < order.size(); ++k) {
    std::ranges::copy(centers.column(order[k]), out.centers.column(k).begin());
    numbers[order[k]] = static_cast<int32_t>(k);
  }
  out.labels = std::move(partition.labels);
  for (int32_t& label : out.labels) label = numbers[label];
}

// `overall_cost` is a row's mean cost at the overall center.
Clustering Iterate(const ClusterRows& rows, Seeds seeds, double overall_cost,
                   const LloydOptions& options, absl::FunctionRef<void(double)> progress) {
  Matrix& centers = seeds.centers;
  const Pairing pairing = rows.metric().pairing();
  const size_t size = centers.rows() * centers.columns();
  // The rows are floats, which tell no finer costs apart.
  const double least_cost = overall_cost * (pairing == Pairing::kSquaredDifference ? 1e-12 : 1e-6);
  Partition partition(rows.data().rows(), centers.rows(), centers.columns());
  Clustering result;
  rows.Assign(centers, seeds.mean_cost, partition);
  while (!result.converged && result.rounds < options.max_rounds) {
    const Matrix before = centers;
    MoveCenters(rows, partition, centers);
    const bool relocated = Relocate(rows, partition, least_cost, centers);
    const double shift = PairSum(pairing, {before.data(), size}, {centers.data(), size});
    const size_t moved = rows.Assign(centers, seeds.mean_cost, partition);
    result.converged =
        moved == 0 || (!relocated && shift <= options.tolerance * overall_cost /
                                                  static_cast<double>(centers.rows()));
    progress(static_cast<double>(++result.rounds) / static_cast<double>(options.max_rounds));
  }
  Keep(centers, std::move(partition), result);
  result.costs = rows.Costs(result.centers, result.labels);
  result.inertia = WeightedSum(rows, result.costs);
  return result;
}

}  // namespace

Clustering FindClusters(const ClusterRows& rows, const LloydOptions& options,
                        const FitContext& context) {
  const size_t dims = rows.origin().size();
  Matrix overall(dims, 1);
  Partition whole(rows.data().rows(), dims, 1);
  rows.Assign(overall, 0, whole);
  MoveCenters(rows, whole, overall);
  const std::vector<double> costs = rows.Costs(overall, std::exchange(whole.labels, {}));
  const double overall_cost = WeightedSum(rows, costs) / whole.weights[0];

  Clustering best;
  const size_t clusters = std::min(options.clusters, rows.data().rows());
  for (size_t restart = 0; restart < options.restarts; ++restart) {
    Clustering found =
        Iterate(rows, ChooseSeeds(rows, costs, clusters, Random(context.seed, restart)),
                overall_cost, options, [&](double done) {
                  context.Checkpoint((static_cast<double>(restart) + done) /
                                     static_cast<double>(options.restarts));
                });
    if (restart == 0 || found.inertia < best.inertia) best = std::move(found);
  }
  best.overall_center.assign(overall.data(), overall.data() + dims);
  return best;
}

}  // namespace fitd
