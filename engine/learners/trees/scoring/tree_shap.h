#pragma once

#include <atomic>
#include <mutex>

#include "engine/learners/attribution.h"
#include "engine/learners/trees/forest.h"

namespace fitd {

// TreeSHAP (Lundberg, Erion and Lee, 2018): Shapley values where a feature that is not known sends
// a row down both sides of a split, in proportion to the training rows. Any number of threads may
// share it.
class TreeShap {
 public:
  // It views the forest, and is laid out at its first use.
  explicit TreeShap(const Forest& forest) : forest_(forest) {}

  // As Attributable::Attribute(), for one of the forest's outputs.
  double Attribute(const RowToExplain& row, size_t score, double weight,
                   std::span<double> parts) const;

  // The memory of its layout so far.
  size_t bytes() const { return bytes_; }

 private:
  // Split i has the edges 2i, to the left, and 2i + 1.
  struct Edge {
    double ratio;     // The fraction of its split's rows that take it.
    double fraction;  // The product of `ratio` over it and the earlier edges of its player.
    int32_t child;    // As in Tree::Children().
    int32_t earlier;  // The nearest edge above it with the same player, or -1.
  };
  struct Layout {
    std::vector<Edge> edges;
    std::vector<double> expected;  // The mean leaf.
    size_t points = 0;
  };
  void LayOut(std::span<const FeatureInfo> features) const;
  static Layout LayOut(const Tree& tree, size_t width, std::span<const FeatureInfo> features);
  template <size_t kPoints>
  void AddTree(size_t index, const RowToExplain& row, size_t lane, double weight,
               std::span<double> parts) const;

  const Forest& forest_;
  mutable std::once_flag laid_out_;
  mutable std::vector<Layout> layouts_;
  mutable std::atomic<size_t> bytes_ = 0;
};

}  // namespace fitd
