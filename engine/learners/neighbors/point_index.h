// Compares queries with all of a set of points, a cache-sized tile at a time: dense coordinates by
// SIMD, and sparse ones through an inverted index.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/base/parallel.h"
#include "engine/learners/neighbors/points.h"

namespace fitd {

// A run of an index's points.
struct PointTile {
  size_t begin;
  size_t size;
  size_t height;  // `size`, padded to a multiple of kPointStep.
};

// Sums are of type T, float or double. For differences, dense coordinates are measured from a
// typical point, so that a large offset costs no digits. Floats are limited to 10^15 in size, which
// keeps their sums finite and can only bring two points closer.
template <typename T>
class PointIndex {
 public:
  // Points in the index's terms. They refer to the Points that they were made from.
  struct Queries {
    std::vector<T> dense;
    std::vector<Point> points;
    std::vector<T> sparse_sizes;  // The sum of the sparse coordinates' differences from 0.
  };

  PointIndex(const Points& points, Pairing pairing);

  size_t tile_count() const { return BlockCount(size_, tile_height_); }
  PointTile tile(size_t number) const {
    const size_t size = std::min(tile_height_, size_ - number * tile_height_);
    return {number * tile_height_, size, PadPoints(size)};
  }

  const Panels<T>& panels() const { return panels_; }

  Queries Prepare(const Points& points, Rows rows) const;

  // Writes tile.height sums for each of `count` queries from `first` on. Those of the padding are
  // the sums for some point within the others' range.
  void Compare(const Queries& queries, size_t first, size_t count, PointTile tile, T* out) const;

  // Calls use(query, tile, sums) for each query and tile. From one tile to the next it goes
  // round by `step`, which has no factor in common with tile_count().
  template <typename Use>
  void CompareAll(const Queries& queries, Use use, size_t step = 1) const {
    const size_t total = queries.points.size();
    Buffer<T> sums(std::min(total, kQueryStep) * tile_height_);
    for (size_t number = 0; number < tile_count(); ++number) {
      const PointTile run = tile(number * step % tile_count());
      for (size_t first = 0; first < total; first += kQueryStep) {
        const size_t count = std::min(kQueryStep, total - first);
        Compare(queries, first, count, run, sums.data());
        for (size_t i = 0; i < count; ++i) {
          use(first + i, run, sums.span().subspan(i * run.height, run.height));
        }
      }
    }
  }

 private:
  struct Posting {
    RowIndex point;
    T value;
  };

  void Invert(const Points& points);
  T SparseSize(const Point& point) const;
  void AddSparse(const Point& query, T query_size, PointTile tile, T* sums) const;

  Pairing pairing_;
  size_t size_;
  size_t tile_height_;
  std::vector<double> center_;
  Panels<T> panels_;
  // For each sparse feature up to the last in use, the points that have it, in ascending order.
  std::vector<uint64_t> posting_starts_;
  std::vector<Posting> postings_;
  std::vector<T> sparse_sizes_;  // Empty if no feature is sparse.
};

}  // namespace fitd
