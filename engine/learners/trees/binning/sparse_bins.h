// Sparse training features reduced to bins, in memory that grows with their entries.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/features/feature_source.h"

namespace fitd {

// A zero has no bin: what a leaf's bins lack of its total is the zeros' share. The bins of all
// features are numbered in one series.
class SparseBins {
 public:
  struct Feature {
    uint32_t number;  // Among all features, dense ones included.
    uint32_t first_bin;
    size_t first_entry;
  };

  // The entries of a run of features, by row. Each slab is one thread's work.
  struct Slab {
    uint32_t first_bin = 0;
    uint32_t end_bin = 0;
    std::vector<uint64_t> starts;
    std::vector<uint32_t> bins;  // Less `first_bin`.

    std::span<const uint32_t> operator[](size_t row) const {
      return {bins.data() + starts[row], bins.data() + starts[row + 1]};
    }
  };

  SparseBins() = default;
  // Leaves out the features with fewer than `min_rows` entries, which can never split a leaf.
  SparseBins(const FeatureSource& source, size_t max_bins, size_t min_rows);

  size_t features() const { return features_.size() - 1; }
  size_t entries() const { return entry_rows_.size(); }
  std::span<const Slab> slabs() const { return slabs_; }

  // Of a bin's feature: its place among those that were kept, its number, and its first bin.
  uint32_t PlaceOf(uint32_t bin) const { return place_of_bin_[bin]; }
  uint32_t NumberOf(uint32_t bin) const { return features_[PlaceOf(bin)].number; }
  uint32_t FirstBinOf(uint32_t bin) const { return features_[PlaceOf(bin)].first_bin; }

  // The values in `bin` and in the feature's later bins are above this, and no others.
  double CutBelow(uint32_t bin) const { return cuts_[bin]; }

  // Sets marks[row] to `mark` for each row whose value is above CutBelow(bin).
  void MarkRowsFrom(uint32_t bin, uint8_t mark, uint8_t* marks) const;

 private:
  void CutFeatures(std::span<const float> values, size_t max_bins);
  void LayOutSlabs(size_t rows);

  std::vector<Feature> features_ = {Feature{}};  // And then the ends.
  std::vector<double> cuts_;
  std::vector<uint32_t> place_of_bin_;
  // By feature, and then by row: each entry's row, and its bin less the feature's first.
  std::vector<RowIndex> entry_rows_;
  std::vector<uint8_t> entry_bins_;
  std::vector<Slab> slabs_;
};

}  // namespace fitd
