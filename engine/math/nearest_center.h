#pragma once

#include "engine/math/pairwise.h"

namespace fitd {

// A run of points within Panels<float>.
struct PanelRun {
  const float* values;
  size_t dims;
  size_t count;  // A multiple of kPointStep.
};

struct CenterList {
  const float* coordinates;  // One center after the other.
  const float* offsets;      // What each one's sum starts from.
  size_t count;
};

// For each point, writes the number of the first center
// whose offset plus sum of pairings with the point is least.
void FindNearestCenters(Pairing pairing, PanelRun points, CenterList centers, int32_t* nearest);

}  // namespace fitd
