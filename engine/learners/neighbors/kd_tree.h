// Nested boxes around dense points, which spare a search in few dimensions nearly all of them
// (Friedman, Bentley and Finkel, 1977).
#pragma once

#include <vector>

#include "engine/learners/neighbors/points.h"
#include "engine/learners/neighbors/shortlist.h"

namespace fitd {

class KdTree {
 public:
  static constexpr size_t kMaxDims = 10;

  // Whether a search is likely to be quicker than a comparison with every point.
  static bool Repays(const Points& points);

  // `points` must outlive the tree, and `pairing` is one of the differences.
  KdTree(const Points& points, Pairing pairing);

  // Offers every row that could be kept, with its PairSum() as the key.
  void Search(std::span<const double> query, Shortlist& nearest) const;

 private:
  // Its children are numbered 2 number and 2 number + 1, and each has half of its rows.
  struct Node {
    size_t number;
    size_t begin;
    size_t end;

    size_t middle() const { return (begin + end) / 2; }
    Node child(size_t side) const {
      return side == 0 ? Node{2 * number, begin, middle()} : Node{2 * number + 1, middle(), end};
    }
  };

  void Build(Node node, std::span<RankedRow> scratch);
  // No row of the node comes before this.
  RankedRow Bound(Node node, std::span<const double> query) const;
  void Visit(Node node, std::span<const double> query, Shortlist& nearest) const;

  const Points& points_;
  Pairing pairing_;
  size_t first_leaf_;
  std::vector<RowIndex> rows_;
  std::vector<double> boxes_;  // For each node: its lowest coordinates, then its highest.
  std::vector<RowIndex> first_rows_;
};

}  // namespace fitd
