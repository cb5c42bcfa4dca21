// Rules out pairs of vectors that are far apart, at half the cost of measuring them.
//
// |q - x|^2 = |q|^2 + |x|^2 - 2 q.x takes one multiply-add for each coordinate. In floats it is
// wrong by less than (dims + 4) e (|q|^2 + |x|^2), for their precision e, so with both squares
// lowered by twice that share it is a lower bound. That is safe at any scale, but rules out little
// where neighbours are far closer to each other than to the origin.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/math/pairwise.h"

namespace fitd {

class DistanceScreen {
 public:
  // It refers to `points`, of which there are `count`.
  DistanceScreen(const Panels<float>& points, size_t count);

  // What Pass() needs to know of a query: its squared length, and the largest squared distance
  // that must get through. That is finite.
  float Cutoff(double squared_length, float limit) const;

  // Of a run of kPointStep points, those that may be within a query's limit.
  struct Passed {
    size_t query;
    size_t first_point;
    uint64_t bits;
  };

  // Replaces `passed` by the runs of the block in which any point passes.
  void Pass(PairBlock<float> block, const float* cutoffs, std::vector<Passed>& passed) const;

 private:
  double LoweredHalf(double squared_length) const;

  const Panels<float>& points_;
  std::vector<float> halves_;  // LoweredHalf() of each point, and infinity for the padding.
};

}  // namespace fitd
