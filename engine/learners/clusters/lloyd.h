// Lloyd's algorithm, from seeds by k-means++.
#pragma once

#include "engine/learners/clusters/cluster_rows.h"

namespace fitd {

struct LloydOptions {
  size_t clusters;
  size_t restarts = 1;
  int64_t max_rounds = 300;
  // For the cost of the centers' moves, as a fraction of a feature's mean cost.
  double tolerance = 1e-4;
};

struct Clustering {
  Matrix centers;  // A column for each cluster that has rows, the heaviest first.
  std::vector<double> overall_center;
  std::vector<int32_t> labels;
  std::vector<double> costs;  // Of each row.
  double inertia = 0;         // Their weighted sum, in units of ClusterRows::weight_unit().
  int64_t rounds = 0;
  bool converged = false;
};

// The best of the restarts. It has fewer clusters than were asked for if there are fewer distinct
// rows.
Clustering FindClusters(const ClusterRows& rows, const LloydOptions& options,
                        const FitContext& context);

}  // namespace fitd
