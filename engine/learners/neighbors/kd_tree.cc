#include "engine/learners/neighbors/kd_tree.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

constexpr size_t kLeafRows = 16;  // A leaf has up to twice as many.

}  // namespace

bool KdTree::Repays(const Points& points) {
  // The fraction of boxes that a search must open grows by a factor with each dimension.
  return !points.has_sparse() && points.dims() <= kMaxDims &&
         static_cast<double>(points.size()) >= 2000 * std::pow(2.5, points.dims());
}

KdTree::KdTree(const Points& points, Pairing pairing)
    : points_(points),
      pairing_(pairing),
      first_leaf_(std::bit_floor(std::max<size_t>(1, points.size() / kLeafRows))),
      rows_(points.size()),
      boxes_(4 * first_leaf_ * points.dims()),
      first_rows_(2 * first_leaf_) {
  std::iota(rows_.begin(), rows_.end(), 0);
  std::vector<RankedRow> scratch(rows_.size());
  Build({1, 0, rows_.size()}, scratch);
}

void KdTree::Build(Node node, std::span<RankedRow> scratch) {
  const size_t dims = points_.dims();
  double* low = &boxes_[2 * node.number * dims];
  double* high = low + dims;
  std::fill_n(low, dims, INFINITY);
  std::fill_n(high, dims, -INFINITY);
  const std::span rows(&rows_[node.begin], node.end - node.begin);
  for (const RowIndex row : rows) {
    const std::span<const double> point = points_[row].dense;
    for (size_t j = 0; j < dims; ++j) {
      low[j] = std::min(low[j], point[j]);
      high[j] = std::max(high[j], point[j]);
    }
  }
  first_rows_[node.number] = std::ranges::min(rows);
  if (node.number >= first_leaf_) return;

  size_t widest = 0;
  for (size_t j = 1; j < dims; ++j) {
    if (high[j] - low[j] > high[widest] - low[widest]) widest = j;
  }
  // Equal points are split by row, so that a search can pass over all but the first of them.
  RankedRow* ranked = &scratch[node.begin];
  for (size_t i = 0; i < rows.size(); ++i) ranked[i] = {points_[rows[i]].dense[widest], rows[i]};
  std::nth_element(ranked, &scratch[node.middle()], ranked + rows.size());
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = ranked[i].row;
  ParallelBlocks(2, rows.size() > 10'000 ? 1 : 2, [&](size_t begin, size_t end) {
    for (size_t side = begin; side < end; ++side) Build(node.child(side), scratch);
  });
}

// The box's nearest point goes through the same sum as the rows, so rounding cannot put it farther.
RankedRow KdTree::Bound(Node node, std::span<const double> query) const {
  const double* low = &boxes_[2 * node.number * query.size()];
  const double* high = low + query.size();
  double nearest[kMaxDims];
  for (size_t j = 0; j < query.size(); ++j) nearest[j] = std::clamp(query[j], low[j], high[j]);
  return {PairSum(pairing_, query, {nearest, query.size()}), first_rows_[node.number]};
}

void KdTree::Visit(Node node, std::span<const double> query, Shortlist& nearest) const {
  if (node.number >= first_leaf_) {
    for (size_t i = node.begin; i < node.end; ++i) {
      nearest.Offer({PairSum(pairing_, query, points_[rows_[i]].dense), rows_[i]});
    }
    return;
  }
  const RankedRow bounds[] = {Bound(node.child(0), query), Bound(node.child(1), query)};
  const size_t nearer = bounds[1] < bounds[0] ? 1 : 0;
  for (const size_t side : {nearer, 1 - nearer}) {
    if (bounds[side] < nearest.bar()) Visit(node.child(side), query, nearest);
  }
}

void KdTree::Search(std::span<const double> query, Shortlist& nearest) const {
  Visit({1, 0, rows_.size()}, query, nearest);
}

}  // namespace fitd
