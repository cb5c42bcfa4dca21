#include "engine/learners/trees/growing/sparse_search.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "engine/base/parallel.h"

namespace fitd {

SparseSearch::SparseSearch(const SparseBins& data) : data_(data) {
  for (const SparseBins::Slab& slab : data.slabs()) {
    const size_t bins = slab.end_bin - slab.first_bin;
    slabs_.push_back({std::vector<GradientSum>(bins), std::vector<uint64_t>(BlockCount(bins, 64))});
  }
}

SparseSearch::Cells SparseSearch::Build(const Task& task, size_t slab, size_t leaf) {
  const SparseBins::Slab& entries = data_.slabs()[slab];
  GradientSum* sums = slabs_[slab].sums.data();
  const std::span<uint64_t> filled = slabs_[slab].filled;
  task.rows.ForEachSampled(leaf, [&](size_t row) {
    const GradientSum gradient = task.gradients[row];
    for (const uint32_t bin : entries[row]) {
      sums[bin] += gradient;
      filled[bin / 64] |= uint64_t{1} << bin % 64;
    }
  });

  Cells cells;
  size_t count = 0;
  for (const uint64_t word : filled) count += std::popcount(word);
  cells.bins.reserve(count);
  cells.sums.reserve(count);
  for (size_t i = 0; i < filled.size(); ++i) {
    for (uint64_t word = std::exchange(filled[i], 0); word != 0; word &= word - 1) {
      const size_t own_bin = 64 * i + std::countr_zero(word);
      const GradientSum sum = std::exchange(sums[own_bin], {});
      const uint32_t bin = entries.first_bin + own_bin;
      if (!task.is_chosen.empty() && task.is_chosen[data_.PlaceOf(bin)] == 0) continue;
      cells.bins.push_back(bin);
      cells.sums.push_back(sum);
    }
  }
  return cells;
}

// Also drops the cells that are empty, or whose feature has too few rows here for a child: it will
// have no more below.
Candidate SparseSearch::Scan(const Task& task, GradientSum total, Cells& cells) const {
  // Going backwards, a feature's running sum is the right child of a split below the bin.
  constexpr size_t kChunk = 512;
  std::array<GradientSum, kChunk> rights;
  std::array<uint32_t, kChunk> bins;
  size_t pending = 0;
  Candidate best;
  const auto flush = [&] {
    const auto [gain, at] = task.finder.BestRightChild({rights.data(), pending}, total);
    pending = 0;
    if (gain == 0 || gain < best.gain) return;
    best = {.left = total - rights[at], .gain = gain, .sparse_bin = bins[at]};
  };
  size_t kept = cells.bins.size();  // The kept cells gather at the end.
  size_t feature_end = kept;
  uint32_t place = -1;
  GradientSum right{};
  for (size_t i = cells.bins.size(); i-- > 0;) {
    const uint32_t bin = cells.bins[i];
    const GradientSum sum = cells.sums[i];
    if (sum.empty()) continue;
    if (data_.PlaceOf(bin) != place) {
      feature_end = kept = task.finder.HasRowsForChild(right) ? kept : feature_end;
      place = data_.PlaceOf(bin);
      right = {};
    }
    right += sum;
    cells.bins[--kept] = bin;
    cells.sums[kept] = sum;
    rights[pending] = right;
    bins[pending] = bin;
    pending += task.finder.HasRowsForChild(right);
    if (pending == kChunk) flush();
  }
  flush();
  if (!task.finder.HasRowsForChild(right)) kept = feature_end;
  cells.bins.erase(cells.bins.begin(), cells.bins.begin() + kept);
  cells.sums.erase(cells.sums.begin(), cells.sums.begin() + kept);
  if (cells.bins.size() < cells.bins.capacity() / 2) {
    cells.bins.shrink_to_fit();
    cells.sums.shrink_to_fit();
  }
  if (best.gain == 0) return best;

  best.feature = data_.NumberOf(best.sparse_bin);
  // Empty bins between the children are shared out evenly.
  const auto at = std::ranges::lower_bound(cells.bins, best.sparse_bin);
  const uint32_t first_empty =
      std::max(data_.FirstBinOf(*at), at == cells.bins.begin() ? 0 : at[-1] + 1);
  best.sparse_bin = first_empty + (*at - first_empty) / 2;
  return best;
}

Candidate SparseSearch::BestOfSlabs(size_t side) const {
  Candidate best;
  for (const SlabState& slab : slabs_) {
    if (slab.best[side].gain > best.gain) best = slab.best[side];
  }
  return best;
}

Candidate SparseSearch::SearchRoot(const Task& task, GradientSum total) {
  ParallelFor(slabs_.size(), [&](size_t index) {
    SlabState& slab = slabs_[index];
    slab.leaves.clear();
    slab.leaves.push_back(Build(task, index, 0));
    slab.best[0] = Scan(task, total, slab.leaves[0]);
  });
  return BestOfSlabs(0);
}

std::array<Candidate, 2> SparseSearch::SearchChildren(const Task& task, Leaf smaller, Leaf larger) {
  ParallelFor(slabs_.size(), [&](size_t index) {
    SlabState& slab = slabs_[index];
    slab.leaves.resize(task.rows.leaves());
    Cells rest = std::move(slab.leaves[std::min(smaller.index, larger.index)]);
    Cells own = Build(task, index, smaller.index);
    size_t at = 0;
    for (size_t i = 0; i < own.bins.size(); ++i) {
      while (at < rest.bins.size() && rest.bins[at] < own.bins[i]) ++at;
      if (at < rest.bins.size() && rest.bins[at] == own.bins[i]) rest.sums[at] -= own.sums[i];
    }
    slab.best = {Scan(task, smaller.total, own), Scan(task, larger.total, rest)};
    slab.leaves[smaller.index] = std::move(own);
    slab.leaves[larger.index] = std::move(rest);
  });
  return {BestOfSlabs(0), BestOfSlabs(1)};
}

}  // namespace fitd
