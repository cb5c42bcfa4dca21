#include "engine/learners/neighbors/neighbor_search.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace fitd {
namespace {

using enum Metric::Kind;

constexpr double kFloatError = std::numeric_limits<float>::epsilon();  // Twice that of a rounding.

double Total(const Point& point) {
  double total = 0;
  for (const double value : point.dense) total += std::abs(value);
  return std::accumulate(point.values.begin(), point.values.end(), total);
}

// From the weight of the features in one set only, and the weights of the two sets.
double JaccardDistance(double difference, double totals) {
  return 2 * difference / std::max(totals + difference, std::numeric_limits<double>::min());
}

// A step that visits all of `count` tiles in a scattered order. Were sorted rows met in order, each
// could be the nearest so far.
size_t ScatteringStep(size_t count) {
  size_t step = count * 5 / 8;
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

}  // namespace

// One query's pass over the index. Its sums in floats only rule points out; those that remain are
// measured in doubles. Keys are sums, except that kJaccard's are distances.
class NeighborSearch::Scan {
 public:
  Scan(const NeighborSearch& search, const PointIndex<float>::Queries& queries, size_t query,
       Shortlist& nearest)
      : search_(search),
        point_(queries.points[query]),
        total_(Total(point_)),
        sparse_size_(queries.sparse_sizes[query]),
        nearest_(nearest) {
    const size_t dims = point_.dense.size();
    for (const double x : std::span(queries.dense).subspan(query * dims, dims)) {
      length_ += squared() ? x * x : std::abs(x);
    }
    if (squared()) length_ = std::sqrt(length_);
  }

  void Take(PointTile tile, std::span<float> sums) {
    if (IsClosedFrom(tile.begin)) return;
    if (search_.metric_.kind() == kJaccard) {
      const double* totals = &search_.totals_[tile.begin];
      for (size_t i = 0; i < sums.size(); ++i) {
        sums[i] = static_cast<float>(JaccardDistance(sums[i], total_ + totals[i]));
      }
    }
    for (size_t i = 0; (i = FindNotAbove(sums, i, limit_)) < sums.size(); ++i) {
      Measure(static_cast<RowIndex>(tile.begin + i));
    }
  }

  void Measure(RowIndex row) {
    if (nearest_.Offer({Key(row), row})) limit_ = Limit(nearest_.bar().key);
  }

  // Whether the list is full of earlier rows at distance 0.
  bool IsClosedFrom(size_t row) const {
    return nearest_.bar() < RankedRow{0, static_cast<RowIndex>(row)};
  }

  float limit() const { return limit_; }

 private:
  bool squared() const { return search_.metric_.pairing() == Pairing::kSquaredDifference; }

  double Key(RowIndex row) const {
    const Metric& metric = search_.metric_;
    // A row of zeros stands at right angles to every row.
    if (metric.kind() == kCosine && (total_ == 0 || search_.totals_[row] == 0)) return 2;
    const double sum = PairSum(metric.pairing(), point_, search_.points_[row]);
    // All texts that share no word with the query are equally far, but their lengths are 1 only to
    // rounding, which differs between processors and must not decide their order.
    if (metric.kind() == kCosine && std::abs(sum - 2) < 1e-13) return 2;
    return metric.kind() == kJaccard ? JaccardDistance(sum, total_ + search_.totals_[row]) : sum;
  }

  // The largest float that a point with at most this key can get.
  //
  // Rounding to floats moves the query q and a point x at distance d by at most e |q| and e |x|,
  // where |x| <= |q| + d; so no other point, however far out, widens the margin. Each term then
  // adds a rounding relative to the sum or, if it is sparse, to the sparse sizes of q and x.
  float Limit(double key) const {
    const double drift = kFloatError * static_cast<double>(point_.terms() + 4);
    double limit = key + 8 * drift;
    if (search_.metric_.kind() != kJaccard) {
      const double distance = squared() ? std::sqrt(key) : key;
      const double reach = distance + kFloatError * (2 * length_ + distance);
      limit = ((squared() ? reach * reach : reach) + 8 * drift * sparse_size_) * (1 + 4 * drift);
    }
    constexpr double kUnderflow = 1e-30;
    return static_cast<float>(std::min<double>(limit + kUnderflow, kNoLimit));
  }

  static constexpr float kNoLimit = std::numeric_limits<float>::max();

  const NeighborSearch& search_;
  Point point_;
  double total_;
  double sparse_size_;
  double length_ = 0;  // Of the dense coordinates, as the index has them.
  float limit_ = kNoLimit;
  Shortlist& nearest_;
};

NeighborSearch::NeighborSearch(Metric metric, Points points)
    : metric_(std::move(metric)), points_(std::move(points)) {
  if (metric_.kind() == kCosine || metric_.kind() == kJaccard) {
    for (size_t row = 0; row < points_.size(); ++row) totals_.push_back(Total(points_[row]));
  } else if (KdTree::Repays(points_)) {
    tree_.emplace(points_, metric_.pairing());
    return;
  }
  index_.emplace(points_, metric_.pairing());
  if (metric_.pairing() == Pairing::kSquaredDifference && !points_.has_sparse() &&
      points_.dims() > 0) {
    screen_.emplace(index_->panels(), points_.size());
  }
}

void NeighborSearch::ScanScreened(const PointIndex<float>::Queries& queries,
                                  std::span<Scan> scans) const {
  // Past this many, the index's sums for a whole run cost less than measuring each point.
  constexpr int kFewPoints = 4;
  DistanceScreen::Queries screened = screen_->Prepare(queries.dense.data(), scans.size());
  std::vector<DistanceScreen::Passed> passed;
  const auto follow_up = [&](size_t query, PointTile run, uint64_t bits) {
    Scan& scan = scans[query];
    if (scan.IsClosedFrom(run.begin)) return;
    if (std::popcount(bits) > kFewPoints) {
      float sums[kPointStep];
      index_->Compare(queries, query, 1, run, sums);
      scan.Take(run, {sums, run.size});
    } else {
      for (; bits != 0; bits &= bits - 1) {
        scan.Measure(static_cast<RowIndex>(run.begin + std::countr_zero(bits)));
      }
    }
    screen_->Limit(screened, query, scan.limit());
  };
  const size_t tiles = index_->tile_count();
  for (size_t number = 0, step = ScatteringStep(tiles); number < tiles; ++number) {
    const PointTile tile = index_->tile(number * step % tiles);
    screen_->Pass(screened, tile.begin, tile.height, passed);
    // The screen reads only its own copy, so a row that passes is not yet in the cache.
    for (const auto [query, first, bits] : passed) {
      const std::span<const double> row = points_[first + std::countr_zero(bits)].dense;
      for (size_t j = 0; j < row.size(); j += 8) __builtin_prefetch(&row[j]);
    }
    for (const auto [query, first, bits] : passed) {
      follow_up(query, {first, std::min(kPointStep, points_.size() - first), kPointStep}, bits);
    }
  }
}

std::vector<Neighbors> NeighborSearch::Find(const Points& queries, Rows rows, size_t count) const {
  std::vector<Shortlist> lists;
  for (size_t i = 0; i < rows.size(); ++i) lists.emplace_back(std::min(count, points_.size()));
  if (tree_) {
    rows.ForEach([&](size_t i, size_t row) { tree_->Search(queries[row].dense, lists[i]); });
  } else {
    const PointIndex<float>::Queries prepared = index_->Prepare(queries, rows);
    std::vector<Scan> scans;
    for (size_t i = 0; i < rows.size(); ++i) scans.emplace_back(*this, prepared, i, lists[i]);
    const auto take = [&](size_t i, PointTile tile, std::span<float> sums) {
      scans[i].Take(tile, sums.first(tile.size));
    };
    if (screen_) {
      ScanScreened(prepared, scans);
    } else {
      index_->CompareAll(prepared, take, ScatteringStep(index_->tile_count()));
    }
  }
  std::vector<Neighbors> found;
  for (Shortlist& list : lists) {
    for (RankedRow& neighbor : found.emplace_back(std::move(list).Sorted())) {
      if (metric_.kind() == kEuclidean) neighbor.key = std::sqrt(neighbor.key);
      if (metric_.kind() == kCosine) neighbor.key /= 2;  // |a - b|^2 = 2 - 2 cos for unit lengths.
    }
  }
  return found;
}

}  // namespace fitd
