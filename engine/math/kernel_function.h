// Kernels: measures of how alike two points are, as functions of a sum over their coordinates.
#pragma once

#include <cstdint>
#include <span>

#include "engine/math/pairwise.h"

namespace fitd {

struct Kernel {
  // Stored by number.
  enum class Kind : uint8_t {
    kLinear,  // a.b
    kPoly,    // (gamma a.b + coef0)^degree
    kRbf,     // exp(-gamma |a - b|^2)
  };

  Kind kind = Kind::kLinear;
  double gamma = 1;
  double coef0 = 0;
  uint32_t degree = 1;

  Pairing pairing() const {
    return kind == Kind::kRbf ? Pairing::kSquaredDifference : Pairing::kProduct;
  }

  // Replace sums of pairing() by the kernel's values. Their number is a multiple of kPointStep.
  // Values of kRbf below e^-60 (floats) or e^-600 (doubles) become 0, which keeps subnormal
  // numbers, slow on many processors, out of what follows.
  void Apply(std::span<float> sums) const;
  void Apply(std::span<double> sums) const;
};

}  // namespace fitd
