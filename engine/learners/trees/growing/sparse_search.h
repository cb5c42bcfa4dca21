#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/learners/trees/binning/sparse_bins.h"
#include "engine/learners/trees/growing/row_partition.h"
#include "engine/learners/trees/growing/split_finder.h"

namespace fitd {

// Finds each leaf's best split by a sparse feature. A leaf keeps sums only for the bins that its
// rows fill, so all leaves together hold no more sums than the data have entries.
class SparseSearch {
 public:
  struct Leaf {
    size_t index;
    GradientSum total;
  };
  struct Task {
    const RowPartition& rows;
    const GradientSum* gradients;
    std::span<const uint8_t> is_chosen;  // For each kept feature; empty if all are.
    const SplitFinder& finder;
  };

  // `data` must outlive it.
  explicit SparseSearch(const SparseBins& data);

  // Starts a tree.
  Candidate SearchRoot(const Task& task, GradientSum total);

  // After a split of the lower-numbered of the two. Only the rows of `smaller` are read.
  std::array<Candidate, 2> SearchChildren(const Task& task, Leaf smaller, Leaf larger);

 private:
  struct Cells {
    std::vector<uint32_t> bins;  // Ascending.
    std::vector<GradientSum> sums;
  };
  struct SlabState {
    std::vector<GradientSum> sums;  // For every bin; all 0 between calls.
    std::vector<uint64_t> filled;   // A bit for each of those.
    std::vector<Cells> leaves;
    std::array<Candidate, 2> best;
  };

  Cells Build(const Task& task, size_t slab, size_t leaf);
  Candidate Scan(const Task& task, GradientSum total, Cells& cells) const;
  Candidate BestOfSlabs(size_t side) const;

  const SparseBins& data_;
  std::vector<SlabState> slabs_;
};

}  // namespace fitd
