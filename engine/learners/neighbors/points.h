// Rows as points in space, with dense and sparse coordinates.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/base/archive.h"
#include "engine/base/buffer.h"
#include "engine/features/feature_source.h"
#include "engine/math/pairwise.h"

namespace fitd {

struct Point {
  std::span<const double> dense;
  std::span<const uint32_t> indices;  // Of its sparse coordinates, ascending.
  std::span<const double> values;     // None is negative.

  size_t terms() const { return dense.size() + values.size(); }

  // These two take a value for every feature, the dense ones first.
  double Dot(std::span<const double> vector) const {
    double sum = PairSum(Pairing::kProduct, dense, vector.first(dense.size()));
    for (size_t i = 0; i < values.size(); ++i) sum += values[i] * vector[dense.size() + indices[i]];
    return sum;
  }
  void AddTo(std::span<double> vector, double factor) const {
    for (size_t j = 0; j < dense.size(); ++j) vector[j] += factor * dense[j];
    for (size_t i = 0; i < values.size(); ++i) {
      vector[dense.size() + indices[i]] += factor * values[i];
    }
  }
};

double PairSum(Pairing pairing, const Point& a, const Point& b);

// Up to `count` different rows of the first `rows`, in random order.
std::vector<RowIndex> DrawRows(size_t rows, size_t count, uint64_t seed);

class Points {
 public:
  // The largest size of a feature. Weighted squares of such numbers still add up without overflow.
  static constexpr double kLargest = 1e100;

  // Refuses a feature beyond kLargest.
  static absl::StatusOr<Points> Read(const FeatureSource& source);
  // These take a feature beyond kLargest as that.
  static Points Clamped(const FeatureSource& source);
  static Points Of(const FeatureBlock& block, size_t dims);
  static absl::StatusOr<Points> Load(const ArchiveReader& in,
                                     std::span<const FeatureInfo> features);
  void Save(ArchiveWriter out) const;

  Points Pick(std::span<const RowIndex> rows) const;

  size_t size() const { return size_; }
  size_t dims() const { return dims_; }  // The dense ones.
  bool has_sparse() const { return !starts_.empty(); }

  Point operator[](size_t row) const {
    const std::span dense(dense_.data() + row * dims_, dims_);
    if (!has_sparse()) return {dense};
    const size_t count = starts_[row + 1] - starts_[row];
    return {dense, {indices_.data() + starts_[row], count}, {values_.data() + starts_[row], count}};
  }

  // Replaces each stored coordinate of a row by change(feature, value).
  template <typename Change>
  void Transform(size_t row, Change change) {
    double* dense = dense_.data() + row * dims_;
    for (size_t j = 0; j < dims_; ++j) dense[j] = change(j, dense[j]);
    if (!has_sparse()) return;
    for (size_t i = starts_[row]; i < starts_[row + 1]; ++i) {
      values_[i] = change(dims_ + indices_[i], values_[i]);
    }
  }

 private:
  Points(size_t size, size_t dims) : size_(size), dims_(dims), dense_(size * dims) {}
  void CopySparse(SparseRows rows);

  size_t size_;
  size_t dims_;
  Buffer<double> dense_;          // Row after row.
  std::vector<uint64_t> starts_;  // Empty if no feature is sparse.
  std::vector<uint32_t> indices_;
  std::vector<double> values_;
};

}  // namespace fitd
