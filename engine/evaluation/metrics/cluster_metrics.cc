#include "engine/evaluation/metrics/cluster_metrics.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

// Of some counts: the pairs of rows that share a cell, and the entropy.
struct Cells {
  double pairs = 0;
  double entropy = 0;

  template <typename Key>
  Cells(const std::map<Key, double>& counts, double rows) {
    for (const auto& [key, count] : counts) {
      pairs += count * (count - 1) / 2;
      entropy -= count / rows * std::log(count / rows);
    }
  }
};

}  // namespace

std::optional<double> Silhouette(const Points& points, Pairing pairing,
                                 std::span<const int32_t> clusters) {
  std::map<int32_t, size_t> places;
  std::vector<size_t> place_of;
  for (const int32_t cluster : clusters)
    place_of.push_back(places.emplace(cluster, places.size()).first->second);
  if (places.size() < 2 || places.size() >= points.size()) return std::nullopt;
  std::vector<double> sizes(places.size());
  for (const size_t place : place_of) ++sizes[place];
  std::vector<double> widths(points.size());
  ParallelFor(points.size(), [&](size_t i) {
    const size_t own = place_of[i];
    if (sizes[own] == 1) return;
    std::vector<double> sums(sizes.size());
    for (size_t j = 0; j < points.size(); ++j) {
      const double sum = PairSum(pairing, points[i], points[j]);
      sums[place_of[j]] += pairing == Pairing::kSquaredDifference ? std::sqrt(sum) : sum;
    }
    const double within = sums[own] / (sizes[own] - 1);
    double between = HUGE_VAL;
    for (size_t other = 0; other < sizes.size(); ++other) {
      if (other != own) between = std::min(between, sums[other] / sizes[other]);
    }
    if (within != between) widths[i] = (between - within) / std::max(within, between);
  });
  return std::accumulate(widths.begin(), widths.end(), 0.0) / static_cast<double>(widths.size());
}

std::optional<Agreement> Agree(std::span<const int32_t> clusters, std::span<const int32_t> labels) {
  std::map<std::pair<int32_t, int32_t>, double> joint_counts;
  std::map<int32_t, double> cluster_counts;
  std::map<int32_t, double> label_counts;
  double rows = 0;
  for (size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] < 0) continue;
    ++joint_counts[{clusters[row], labels[row]}];
    ++cluster_counts[clusters[row]];
    ++label_counts[labels[row]];
    ++rows;
  }
  if (rows < 2) return std::nullopt;
  const Cells joint(joint_counts, rows);
  const Cells by_cluster(cluster_counts, rows);
  const Cells by_label(label_counts, rows);
  const double expected = by_cluster.pairs * by_label.pairs / (rows * (rows - 1) / 2);
  const double most = (by_cluster.pairs + by_label.pairs) / 2;
  const double entropy = (by_cluster.entropy + by_label.entropy) / 2;
  // Where a denominator is 0, the two divisions are the same trivial one.
  return Agreement{most == expected ? 1 : (joint.pairs - expected) / (most - expected),
                   entropy == 0 ? 1 : std::max(2 - joint.entropy / entropy, 0.0)};
}

}  // namespace fitd
