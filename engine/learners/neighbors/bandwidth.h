#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/learners/neighbors/examples.h"
#include "engine/learners/neighbors/points.h"
#include "engine/math/kernel_function.h"

namespace fitd {

// exp(-(d / bandwidth)^2 / 2).
inline Kernel GaussianKernel(double bandwidth) {
  return {.kind = Kernel::Kind::kRbf,
          .gamma = std::clamp(0.5 / bandwidth / bandwidth, 1e-300, 1e300)};
}

// The bandwidth with which kernel regression has the least leave-one-out squared error, among
// powers of sqrt(2) times a typical distance. Its cost has a bound, however many rows there are.
double ChooseBandwidth(const Points& points, const Examples& examples, uint64_t seed);

}  // namespace fitd
