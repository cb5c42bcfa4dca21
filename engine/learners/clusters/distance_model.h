#pragma once

#include "engine/learners/model.h"
#include "engine/learners/neighbors/metric.h"

namespace fitd {

// A model that has a notion of distance of its own, which a silhouette should then use.
class DistanceModel : public Model {
 public:
  virtual const Metric& metric() const = 0;
};

}  // namespace fitd
