#include "engine/learners/neighbors/points.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/base/wording.h"

namespace fitd {
namespace {

constexpr size_t kBlockRows = 256;
constexpr double kLargestWeighted = 1e20 * Points::kLargest;

double Term(Pairing pairing, double a, double b) {
  if (pairing == Pairing::kProduct) return a * b;
  return pairing == Pairing::kSquaredDifference ? (a - b) * (a - b) : std::abs(a - b);
}

bool AllWithin(std::span<const double> values, double low, double high) {
  return std::ranges::all_of(values, [=](double value) { return value >= low && value <= high; });
}

}  // namespace

double PairSum(Pairing pairing, const Point& a, const Point& b) {
  constexpr uint32_t kEnd = std::numeric_limits<uint32_t>::max();
  double sum = PairSum(pairing, a.dense, b.dense);
  for (size_t i = 0, j = 0; i < a.indices.size() || j < b.indices.size();) {
    const uint32_t left = i < a.indices.size() ? a.indices[i] : kEnd;
    const uint32_t right = j < b.indices.size() ? b.indices[j] : kEnd;
    sum += Term(pairing, left <= right ? a.values[i++] : 0, right <= left ? b.values[j++] : 0);
  }
  return sum;
}

std::vector<RowIndex> DrawRows(size_t rows, size_t count, uint64_t seed) {
  std::vector<RowIndex> drawn(rows);
  std::iota(drawn.begin(), drawn.end(), 0);
  Random(seed).Shuffle(std::span(drawn));
  drawn.resize(std::min(rows, count));
  return drawn;
}

absl::StatusOr<Points> Points::Read(const FeatureSource& source) {
  const size_t dims = CountDense(source.features());
  Points points(source.rows(), dims);
  std::vector<size_t> too_large(BlockCount(points.size_, kBlockRows), dims);
  ParallelBlocks(points.size_, kBlockRows, [&](size_t begin, size_t end) {
    double column[kBlockRows];
    for (size_t j = 0; j < dims; ++j) {
      source.Read(j, Rows::Range(begin, end), column);
      if (!AllWithin({column, end - begin}, -kLargest, kLargest)) too_large[begin / kBlockRows] = j;
      for (size_t row = begin; row < end; ++row) {
        points.dense_[row * dims + j] = column[row - begin];
      }
    }
  });
  if (const size_t feature = std::ranges::min(too_large); feature < dims) {
    return Error(reason::kUnsuitableData,
                 "{} holds numbers beyond {:g}, too large to compare rows by; scale the column",
                 Quote(source.features()[feature].name), kLargest);
  }
  points.CopySparse(source.sparse());
  return points;
}

Points Points::Clamped(const FeatureSource& source) {
  const size_t dims = CountDense(source.features());
  std::vector<double> values(source.rows() * dims);
  for (size_t j = 0; j < dims && source.rows() > 0; ++j)
    source.Read(j, Rows::All(source.rows()), &values[j * source.rows()]);
  return Of({values.data(), source.rows(), source.sparse()}, dims);
}

Points Points::Of(const FeatureBlock& block, size_t dims) {
  Points points(block.rows, dims);
  for (size_t j = 0; j < dims; ++j) {
    for (size_t row = 0; row < block.rows; ++row) {
      const double value = block.feature(j)[row];
      points.dense_[row * dims + j] =
          std::abs(value) <= kLargest ? value : std::copysign(kLargest, value);
    }
  }
  points.CopySparse(block.sparse);
  return points;
}

void Points::CopySparse(SparseRows rows) {
  if (rows.starts == nullptr) return;
  for (size_t row = 0; row <= size_; ++row) starts_.push_back(rows.starts[row] - rows.starts[0]);
  indices_.reserve(starts_.back());
  values_.reserve(starts_.back());
  for (const SparseEntry& entry : std::span(rows.entries + rows.starts[0], starts_.back())) {
    indices_.push_back(entry.index);
    values_.push_back(entry.value);
  }
}

Points Points::Pick(std::span<const RowIndex> rows) const {
  Points picked(rows.size(), dims_);
  if (has_sparse()) picked.starts_.push_back(0);
  for (size_t i = 0; i < rows.size(); ++i) {
    const Point point = (*this)[rows[i]];
    std::ranges::copy(point.dense, picked.dense_.data() + i * dims_);
    if (!has_sparse()) continue;
    picked.indices_.insert(picked.indices_.end(), point.indices.begin(), point.indices.end());
    picked.values_.insert(picked.values_.end(), point.values.begin(), point.values.end());
    picked.starts_.push_back(picked.values_.size());
  }
  return picked;
}

void Points::Save(ArchiveWriter out) const {
  out.Put("dense", dense_.span());
  if (!has_sparse()) return;
  out.Put("starts", starts_);
  out.Put("indices", indices_);
  out.Put("values", values_);
}

absl::StatusOr<Points> Points::Load(const ArchiveReader& in,
                                    std::span<const FeatureInfo> features) {
  const size_t dims = CountDense(features);
  FITD_ASSIGN_OR_RETURN(const auto dense, in.Get<double>("dense"));
  std::span<const uint64_t> starts;
  if (dims < features.size()) {
    FITD_ASSIGN_OR_RETURN(starts, in.Get<uint64_t>("starts"));
    if (starts.empty() || starts[0] != 0 || !std::ranges::is_sorted(starts)) {
      return in.Damaged("starts", "is out of order");
    }
  }
  const size_t size = starts.empty() ? dense.size() / dims : starts.size() - 1;
  if (dense.size() != size * dims) return in.Damaged("dense", "has the wrong size");
  Points points(size, dims);
  std::atomic<bool> in_range = true;
  ParallelBlocks(dense.size(), size_t{1} << 15, [&](size_t begin, size_t end) {
    const std::span piece = dense.subspan(begin, end - begin);
    if (!AllWithin(piece, -kLargestWeighted, kLargestWeighted)) in_range = false;
    std::ranges::copy(piece, points.dense_.data() + begin);
  });
  if (!in_range) return in.Damaged("dense", "is out of range");
  if (starts.empty()) return points;

  FITD_ASSIGN_OR_RETURN(const auto indices, in.Get<uint32_t>("indices", starts.back()));
  FITD_ASSIGN_OR_RETURN(const auto values, in.Get<double>("values", starts.back()));
  if (!AllWithin(values, 0, kLargestWeighted)) return in.Damaged("values", "is out of range");
  points.starts_.assign(starts.begin(), starts.end());
  points.indices_.assign(indices.begin(), indices.end());
  points.values_.assign(values.begin(), values.end());
  for (size_t row = 0; row < size; ++row) {
    const std::span<const uint32_t> own = points[row].indices;
    if (std::ranges::adjacent_find(own, std::greater_equal()) != own.end() ||
        (!own.empty() && dims + own.back() >= features.size())) {
      return in.Damaged("indices", "is out of range");
    }
  }
  return points;
}

}  // namespace fitd
