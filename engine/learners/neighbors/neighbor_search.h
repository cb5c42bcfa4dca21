// Exact nearest neighbours.
#pragma once

#include <optional>
#include <vector>

#include "engine/learners/neighbors/kd_tree.h"
#include "engine/learners/neighbors/metric.h"
#include "engine/learners/neighbors/point_index.h"
#include "engine/learners/neighbors/shortlist.h"
#include "engine/math/distance_screen.h"

namespace fitd {

// Rows with their distances as keys, the nearest first. Of equally near rows, the earlier is first.
using Neighbors = std::vector<RankedRow>;

class NeighborSearch {
 public:
  // These points, of which there is at least one, and all queries come from metric.Embed().
  NeighborSearch(Metric metric, Points points);
  NeighborSearch(NeighborSearch&&) = delete;  // The tree refers to the points.

  const Metric& metric() const { return metric_; }
  const Points& points() const { return points_; }

  // The `count` nearest points to each of some queries, or all points if there are fewer.
  std::vector<Neighbors> Find(const Points& queries, Rows rows, size_t count) const;

 private:
  class Scan;

  void ScanScreened(const PointIndex<float>::Queries& queries, std::span<Scan> scans) const;

  Metric metric_;
  Points points_;
  std::vector<double> totals_;  // For kCosine and kJaccard: each point's sum of |coordinates|.
  std::optional<KdTree> tree_;  // One of these two.
  std::optional<PointIndex<float>> index_;
  std::optional<DistanceScreen> screen_;  // Before an index of dense squared differences.
};

}  // namespace fitd
