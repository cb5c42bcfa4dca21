// Training features reduced to a byte each.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/base/ranks.h"
#include "engine/features/feature_source.h"
#include "engine/learners/trees/binning/sparse_bins.h"

namespace fitd {

// Writes how many of `cuts` lie below each of kCount values; for NaN that is 0. `cuts` are
// ascending, and at most 255. The binary searches run in step and never branch on the data.
template <size_t kCount>
void RankTogether(std::span<const double> cuts, const double* values, uint8_t* out) {
  std::array<size_t, kCount> rank{};
  for (size_t left = cuts.size() + 1; left > 1; left -= left / 2) {
    const double* probe = cuts.data() + left / 2 - 1;
    for (size_t i = 0; i < kCount; ++i) rank[i] += left / 2 & -size_t{values[i] > probe[rank[i]]};
  }
  for (size_t i = 0; i < kCount; ++i) out[i] = rank[i];
}

// The same for any number of values, with `missing_rank` for NaN.
void RankValues(std::span<const double> cuts, std::span<const double> values, uint8_t missing_rank,
                uint8_t* out);

// A threshold t with below <= t < above: their middle, unless they are neighbouring doubles.
inline double CutBetween(double below, double above) {
  const double middle = std::midpoint(below, above);
  return middle < above ? middle : below;
}

// The bytes that a row of bins takes. A short row never straddles two cache lines.
inline size_t RowBytes(size_t features) {
  return features < 64 ? std::bit_ceil(features) : features;
}

// Copies the first `rows` bins of columns that lie `stride` apart into rows of RowBytes().
void CopyToRows(const uint8_t* columns, size_t stride, size_t features, size_t rows, uint8_t* out);

// Cuts that divide the ascending `values` into at most `max_bins` bins of about equal counts. If
// there are bins enough, each distinct value has its own.
std::vector<double> ChooseCuts(std::span<const double> values, size_t max_bins);

struct FeatureBins {
  bool is_category = false;
  std::vector<double> cuts;  // Of a number: bin b holds the values above b of them.
  uint8_t missing_bin = 0;   // The last bin. Those before it are ranges of numbers, or categories.

  size_t size() const { return size_t{missing_bin} + 1; }
};

// Holds the bins twice: histograms read whole rows, and dividing a leaf reads one column. Both go
// through the rows in order, so bins that do not fit in memory lose little in a mapped file.
class BinnedFeatures {
 public:
  // This many bytes can be read from any place in a row.
  static constexpr size_t kReadAhead = 16;

  // `max_bins`, from 2 to 255, limits numbers alone and leaves out the bin for missing values.
  // `min_rows` is the fewest in a leaf.
  BinnedFeatures(const FeatureSource& source, size_t max_bins, size_t min_rows = 1,
                 const Ranks& ranks = {});

  const Ranks& ranks() const { return ranks_; }
  const SparseBins& sparse() const { return sparse_; }
  size_t all_features() const { return all_features_; }

  size_t rows() const { return rows_; }

  // These are of the dense features.
  size_t features() const { return bins_.size(); }
  const FeatureBins& bins(size_t feature) const { return bins_[feature]; }
  const uint8_t* column(size_t feature) const { return by_column_.data() + feature * rows_; }
  const uint8_t* row(size_t index) const { return by_row_.data() + index * row_bytes_; }
  size_t row_bytes() const { return row_bytes_; }

 private:
  void EncodeRows(const FeatureSource& source, size_t begin, size_t end);

  Ranks ranks_;
  size_t rows_;
  std::vector<FeatureBins> bins_;
  size_t row_bytes_;
  Buffer<uint8_t> by_column_;
  Buffer<uint8_t> by_row_;
  SparseBins sparse_;
  size_t all_features_;
};

}  // namespace fitd
