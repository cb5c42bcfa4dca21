// Dot products and distances between vectors: one pair directly, or many pairs at a time with the
// widest SIMD that the processor has.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/base/buffer.h"

namespace fitd {

// What each coordinate adds to the sum for a pair: a b, (a - b)^2 or |a - b|. Distances come from
// differences, because |a|^2 + |b|^2 - 2 a.b loses all digits for close points far from the origin.
enum class Pairing : uint8_t { kProduct, kSquaredDifference, kAbsoluteDifference };

double PairSum(Pairing pairing, std::span<const double> a, std::span<const double> b);

// Runs of points start at a multiple of this, and are padded to one.
inline constexpr size_t kPointStep = 64;

constexpr size_t PadPoints(size_t count) {
  return (count + kPointStep - 1) / kPointStep * kPointStep;
}

// Points laid out for PairSums(): in panels of two cache lines' width, each holding its points'
// first coordinates, then their second ones, and so on.
template <typename T>
class Panels {
 public:
  static constexpr size_t kWidth = 128 / sizeof(T);

  Panels() = default;
  // The padding is 0. The caller sets every coordinate of the `count` points.
  Panels(size_t count, size_t dims) : dims_(dims), values_(PadPoints(count) * dims) {
    std::ranges::fill(values_.span().subspan(count / kWidth * kWidth * dims), T{0});
  }

  size_t dims() const { return dims_; }
  T& at(size_t point, size_t dim) {
    return values_[(point / kWidth * dims_ + dim) * kWidth + point % kWidth];
  }
  const T* panel(size_t first_point) const { return values_.data() + first_point * dims_; }

 private:
  size_t dims_ = 0;
  Buffer<T> values_;
};

// PairSums() is fastest on a multiple of this many queries.
inline constexpr size_t kQueryStep = 6;

template <typename T>
struct PairBlock {
  const T* queries;  // One after the other, each with the points' number of coordinates.
  size_t query_count;
  size_t first_point;  // This and `height` are multiples of kPointStep.
  size_t height;
};

// Writes `height` sums for each query, query after query. A sum does not depend on what else is in
// the block.
void PairSums(Pairing pairing, const Panels<float>& points, PairBlock<float> block, float* out);
void PairSums(Pairing pairing, const Panels<double>& points, PairBlock<double> block, double* out);

// The first position from `from` on whose value is not above `limit`, or else values.size().
// No value may be NaN.
size_t FindNotAbove(std::span<const float> values, size_t from, float limit);

}  // namespace fitd
