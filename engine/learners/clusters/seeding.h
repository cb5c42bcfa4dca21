#pragma once

#include "engine/base/random.h"
#include "engine/learners/clusters/cluster_rows.h"

namespace fitd {

struct Seeds {
  Matrix centers;    // With too few distinct rows, the last ones repeat the first.
  double mean_cost;  // Of a row at its nearest seed, roughly.
};

// Greedy k-means++ (Arthur and Vassilvitskii, 2007). `costs` are the rows' at their overall center.
Seeds ChooseSeeds(const ClusterRows& rows, std::span<const double> costs, size_t clusters,
                  Random random);

}  // namespace fitd
