// Training features reduced to their order, which is all that a tree needs of them.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/features/feature_source.h"

namespace fitd {

// Each value has a bin, which is one byte, and a rank where bins cannot tell all values apart. A
// categorical feature's bins are its categories. The bin of a missing value is
// kMissingCategoryCode.
class RankedFeatures {
 public:
  static constexpr uint32_t kMissingRank = std::numeric_limits<uint32_t>::max();

  struct Range {
    double lowest;
    double highest;
  };
  struct Feature {
    bool is_category = false;
    int categories = 0;
    bool has_missing = false;
    std::vector<Range> ranges;  // Of each bin of a number.
    // For each row, how many distinct values are lower. Empty if each bin holds one value.
    std::vector<uint32_t> ranks;
  };

  // `source` has no sparse feature, and must outlive this.
  explicit RankedFeatures(const FeatureSource& source);

  size_t rows() const { return rows_; }
  size_t features() const { return features_.size(); }
  const Feature& feature(size_t index) const { return features_[index]; }
  double Value(size_t feature, RowIndex row) const;

  // Row after row, so that a small subtree finds all that it needs in one cache line for each row.
  const uint8_t* bins() const { return bins_.data(); }
  size_t row_bytes() const { return row_bytes_; }

 private:
  const FeatureSource& source_;
  size_t rows_;
  std::vector<Feature> features_;
  size_t row_bytes_;
  Buffer<uint8_t> bins_;
};

}  // namespace fitd
