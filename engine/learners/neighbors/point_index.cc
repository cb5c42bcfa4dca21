#include "engine/learners/neighbors/point_index.h"

#include <numeric>
#include <type_traits>

namespace fitd {
namespace {

template <typename T>
T Narrow(double value) {
  return static_cast<T>(std::is_same_v<T, float> ? std::clamp(value, -1e15, 1e15) : value);
}

// Each coordinate's median over a few points: unlike a mean, it is not drawn away by an outlier.
std::vector<double> TypicalPoint(const Points& points) {
  std::vector<double> center(points.dims());
  std::vector<double> sample(std::min<size_t>(points.size(), 15));
  for (size_t j = 0; j < center.size() && !sample.empty(); ++j) {
    for (size_t i = 0; i < sample.size(); ++i) {
      sample[i] = points[i * points.size() / sample.size()].dense[j];
    }
    std::ranges::sort(sample);
    center[j] = sample[sample.size() / 2];
  }
  return center;
}

}  // namespace

template <typename T>
PointIndex<T>::PointIndex(const Points& points, Pairing pairing)
    : pairing_(pairing),
      size_(points.size()),
      // Each sparse term of a query is looked up once for each tile, which tall tiles repay.
      tile_height_(std::min(PadPoints(std::max<size_t>(size_, 1)),
                            points.has_sparse() ? 4096 : 1024 / sizeof(T))),
      center_(pairing == Pairing::kProduct ? std::vector<double>(points.dims())
                                           : TypicalPoint(points)),
      panels_(size_, points.dims()) {
  ParallelBlocks(size_, 16 * kPointStep, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const std::span<const double> dense = points[row].dense;
      for (size_t j = 0; j < dense.size(); ++j) {
        panels_.at(row, j) = Narrow<T>(dense[j] - center_[j]);
      }
    }
  });
  if (points.has_sparse()) Invert(points);
}

template <typename T>
void PointIndex<T>::Invert(const Points& points) {
  sparse_sizes_.resize(PadPoints(size_));
  for (size_t row = 0; row < size_; ++row) {
    const Point point = points[row];
    sparse_sizes_[row] = SparseSize(point);
    if (point.indices.empty()) continue;
    posting_starts_.resize(std::max(posting_starts_.size(), point.indices.back() + size_t{2}));
    for (const uint32_t index : point.indices) ++posting_starts_[index];
  }
  // Each list is filled from its end, which leaves its cursor at its start.
  std::partial_sum(posting_starts_.begin(), posting_starts_.end(), posting_starts_.begin());
  postings_.resize(posting_starts_.empty() ? 0 : posting_starts_.back());
  for (size_t row = size_; row-- > 0;) {
    const Point point = points[row];
    for (size_t i = 0; i < point.indices.size(); ++i) {
      postings_[--posting_starts_[point.indices[i]]] = {static_cast<RowIndex>(row),
                                                        Narrow<T>(point.values[i])};
    }
  }
}

template <typename T>
T PointIndex<T>::SparseSize(const Point& point) const {
  if (pairing_ == Pairing::kProduct) return 0;
  double size = 0;
  for (const double value : point.values) {
    const double narrow = Narrow<T>(value);
    size += pairing_ == Pairing::kSquaredDifference ? narrow * narrow : narrow;
  }
  return static_cast<T>(size);
}

template <typename T>
auto PointIndex<T>::Prepare(const Points& points, Rows rows) const -> Queries {
  const size_t dims = center_.size();
  Queries queries{std::vector<T>(rows.size() * dims), std::vector<Point>(rows.size()),
                  std::vector<T>(rows.size())};
  rows.ForEach([&](size_t i, size_t row) {
    const Point point = queries.points[i] = points[row];
    queries.sparse_sizes[i] = SparseSize(point);
    for (size_t j = 0; j < dims; ++j) {
      queries.dense[i * dims + j] = Narrow<T>(point.dense[j] - center_[j]);
    }
  });
  return queries;
}

template <typename T>
void PointIndex<T>::Compare(const Queries& queries, size_t first, size_t count, PointTile tile,
                            T* out) const {
  PairSums(pairing_, panels_,
           {queries.dense.data() + first * center_.size(), count, tile.begin, tile.height}, out);
  for (size_t i = 0; i < count && !sparse_sizes_.empty(); ++i) {
    AddSparse(queries.points[first + i], queries.sparse_sizes[first + i], tile,
              out + i * tile.height);
  }
}

// For a and b of 0 or more, (a - b)^2 = a^2 + b^2 - 2 a b and |a - b| = a + b - 2 min(a, b). So
// only the features that both points have need a visit.
template <typename T>
void PointIndex<T>::AddSparse(const Point& query, T query_size, PointTile tile, T* sums) const {
  for (size_t i = 0; i < query.indices.size(); ++i) {
    const size_t index = query.indices[i];
    if (index + 1 >= posting_starts_.size()) break;
    const T value = Narrow<T>(query.values[i]);
    const T factor = pairing_ == Pairing::kProduct ? value : -2 * value;
    const Posting* end = postings_.data() + posting_starts_[index + 1];
    const Posting* at = std::ranges::lower_bound(postings_.data() + posting_starts_[index], end,
                                                 tile.begin, {}, &Posting::point);
    for (; at != end && at->point < tile.begin + tile.size; ++at) {
      sums[at->point - tile.begin] += pairing_ == Pairing::kAbsoluteDifference
                                          ? -2 * std::min(value, at->value)
                                          : factor * at->value;
    }
  }
  if (pairing_ == Pairing::kProduct) return;
  const T* sizes = &sparse_sizes_[tile.begin];
  for (size_t i = 0; i < tile.height; ++i) {
    sums[i] = std::max(T{0}, sums[i] + (sizes[i] + query_size));
  }
}

template class PointIndex<float>;
template class PointIndex<double>;

}  // namespace fitd
