#include "engine/learners/trees/binning/sparse_bins.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <limits>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/learners/trees/binning/bins.h"

namespace fitd {
namespace {

// Every filled bin is searched in every leaf, and most features are rare: a bin for each of their
// values would multiply the time and only fit noise.
constexpr size_t kEntriesPerBin = 32;
// Each slab costs a pass over a leaf's rows.
constexpr size_t kMaxSlabs = 16;
constexpr size_t kEntriesPerSlab = 16384;

}  // namespace

SparseBins::SparseBins(const FeatureSource& source, size_t max_bins, size_t min_rows) {
  const SparseRows rows = source.sparse();
  const size_t dense = CountDense(source.features());
  if (dense == source.features().size()) return;
  std::vector<size_t> next(source.features().size() - dense);  // First counts, and then cursors.
  for (size_t row = 0; row < source.rows(); ++row) {
    for (const SparseEntry entry : rows[row]) ++next[entry.index];
  }
  constexpr size_t kLeftOut = std::numeric_limits<size_t>::max();
  for (size_t index = 0; index < next.size(); ++index) {
    const size_t count = next[index];
    next[index] = count < min_rows ? kLeftOut : features_.back().first_entry;
    if (count < min_rows) continue;
    features_.back().number = dense + index;
    features_.push_back({.first_entry = next[index] + count});
  }

  std::vector<float> values(features_.back().first_entry);
  entry_rows_.resize(values.size());
  for (RowIndex row = 0; row < source.rows(); ++row) {
    for (const SparseEntry entry : rows[row]) {
      size_t& at = next[entry.index];
      if (at == kLeftOut) continue;
      entry_rows_[at] = row;
      values[at++] = entry.value;
    }
  }
  CutFeatures(values, max_bins);
  values = std::vector<float>();
  LayOutSlabs(source.rows());
}

void SparseBins::CutFeatures(std::span<const float> values, size_t max_bins) {
  entry_bins_.resize(values.size());
  std::vector<std::vector<double>> cuts(features());
  ParallelFor(features(), [&](size_t place) {
    const size_t first = features_[place].first_entry;
    const std::vector<double> own(values.data() + first,
                                  values.data() + features_[place + 1].first_entry);
    std::vector<double> sorted = own;
    boost::sort::pdqsort_branchless(sorted.begin(), sorted.end());
    // One of `max_bins` is the zeros'.
    const size_t bins = std::min(std::max<size_t>(own.size() / kEntriesPerBin, 2), max_bins - 1);
    cuts[place] = ChooseCuts(sorted, bins);
    RankValues(cuts[place], own, 0, &entry_bins_[first]);
    cuts[place].insert(cuts[place].begin(), CutBetween(0, sorted[0]));
  });
  for (uint32_t place = 0; place < features(); ++place) {
    cuts_.insert(cuts_.end(), cuts[place].begin(), cuts[place].end());
    place_of_bin_.resize(cuts_.size(), place);
    features_[place + 1].first_bin = cuts_.size();
  }
}

// The number of slabs follows the threads. No tree depends on it, since sums are integers and of
// equal gains the first wins.
void SparseBins::LayOutSlabs(size_t rows) {
  const size_t entries = entry_rows_.size();
  slabs_.resize(std::min<size_t>(
      {BlockCount(entries, kEntriesPerSlab), kMaxSlabs, static_cast<size_t>(ThreadCount())}));
  // A slab's work is adding its entries, and searching its bins in many more leaves.
  const auto work_before = [](const Feature& f) {
    return f.first_entry + size_t{32} * f.first_bin;
  };
  const auto start_of = [&](size_t slab) {
    return std::ranges::lower_bound(features_, work_before(features_.back()) * slab / slabs_.size(),
                                    {}, work_before);
  };
  ParallelFor(slabs_.size(), [&](size_t index) {
    const auto begin = start_of(index);
    const auto end = start_of(index + 1);
    Slab& slab = slabs_[index];
    slab.first_bin = begin->first_bin;
    slab.end_bin = end->first_bin;
    // Each row's end, which filling from the back turns into its start.
    slab.starts.resize(rows + 1);
    for (size_t i = begin->first_entry; i < end->first_entry; ++i) ++slab.starts[entry_rows_[i]];
    std::partial_sum(slab.starts.begin(), slab.starts.end(), slab.starts.begin());
    slab.bins.resize(slab.starts.back());
    for (auto feature = begin; feature != end; ++feature) {
      for (size_t i = feature->first_entry; i < feature[1].first_entry; ++i) {
        slab.bins[--slab.starts[entry_rows_[i]]] =
            feature->first_bin - slab.first_bin + entry_bins_[i];
      }
    }
  });
}

void SparseBins::MarkRowsFrom(uint32_t bin, uint8_t mark, uint8_t* marks) const {
  const Feature* feature = &features_[PlaceOf(bin)];
  for (size_t i = feature->first_entry; i < feature[1].first_entry; ++i) {
    if (feature->first_bin + entry_bins_[i] >= bin) marks[entry_rows_[i]] = mark;
  }
}

}  // namespace fitd
