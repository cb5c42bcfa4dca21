// Rules out pairs of vectors that are far apart, at a fraction of the cost of measuring them.
//
// Vectors are drawn into a ball, which moves no two of them apart, and rounded to a grid, which
// moves each by at most sqrt(dims) / 2 steps. There |q - x|^2 = |q|^2 + |x|^2 - 2 q.x is exact in
// integers, and one instruction multiplies twice as many coordinates of 16 bits as floats. So no
// near pair is lost at any scale, but little is ruled out within a few steps or outside the ball.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/math/pairwise.h"

namespace fitd {

class DistanceScreen {
 public:
  using Pair = uint32_t;  // Two coordinates on the grid.

  struct Queries {
    std::vector<Pair> pairs;  // Query after query.
    std::vector<int32_t> squared_lengths;
    std::vector<int32_t> cutoffs;
  };

  // Of a run of kPointStep points, those that may be within a query's limit.
  struct Passed {
    size_t query;
    size_t first_point;
    uint64_t bits;
  };

  // There is at least one point, and one coordinate.
  DistanceScreen(const Panels<float>& points, size_t count);

  // `count` queries, one after the other. Every point passes for them until they get a limit.
  Queries Prepare(const float* coordinates, size_t count) const;

  // Sets the largest squared distance that must get through for one query.
  void Limit(Queries& queries, size_t query, float limit) const;

  // Replaces `passed` by the runs in which any point passes. `first_point` and `height` are
  // multiples of kPointStep.
  void Pass(const Queries& queries, size_t first_point, size_t height,
            std::vector<Passed>& passed) const;

 private:
  size_t dims_;
  double steps_per_unit_;
  Panels<Pair> points_;
  std::vector<int32_t> starts_;  // -|x|^2 / 2, rounded up, and the lowest integer for the padding.
};

}  // namespace fitd
