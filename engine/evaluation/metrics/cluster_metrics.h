// How good a division into clusters is. Clusters and labels are numbered from 0.
#pragma once

#include <optional>

#include "engine/learners/neighbors/points.h"

namespace fitd {

// Kaufman and Rousseeuw's (1990) bounds: up to the first there is no substantial structure, and up
// to the second a weak one.
inline constexpr double kWeakSilhouette = 0.25;
inline constexpr double kGoodSilhouette = 0.5;

// The mean over the points of (b - a) / max(a, b), where a is the mean distance within the point's
// own cluster and b that to the nearest other; a lone point counts 0 (Rousseeuw, 1987). It needs
// two clusters, and fewer than points. Squared differences give Euclidean distances.
std::optional<double> Silhouette(const Points& points, Pairing pairing,
                                 std::span<const int32_t> clusters);

struct Agreement {
  double adjusted_rand_index;            // Hubert and Arabie, 1985.
  double normalized_mutual_information;  // Over the mean of the two entropies.
};

// Over the rows whose label is not negative, if there are two.
std::optional<Agreement> Agree(std::span<const int32_t> clusters, std::span<const int32_t> labels);

}  // namespace fitd
