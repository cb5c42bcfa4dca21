#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/base/ranks.h"

namespace fitd {

// Which rows are in each leaf of a growing tree.
//
// The rows are cut into shards, and each shard sorts its own by leaf. So threads divide a leaf
// without exchanging anything, and a row is named by a 16-bit offset into its shard. Rows outside
// the tree's sample follow the splits too, which gives them their leaves without a walk.
class RowPartition {
 public:
  static constexpr size_t kShardRows = Ranks::kBlockRows;
  using Offsets = std::span<const uint16_t>;  // Ascending.
  using Sides = std::array<uint8_t, 256>;     // For each bin, 1 if it goes right and else 0.

  explicit RowPartition(size_t rows);

  // Puts every row into leaf 0. `in_sample` has a 0 or 1 for each row, or is empty if all are in.
  void Reset(std::span<const uint8_t> in_sample);

  // Moves the rows of `leaf` whose bin in `column` goes right to a new, last leaf.
  void Divide(size_t leaf, const uint8_t* column, const Sides& sides);

  size_t shards() const { return shards_; }
  size_t leaves() const { return runs_.size() / shards_; }
  Offsets Sampled(size_t leaf, size_t shard) const { return At(shard, Runs(leaf, shard).sampled); }
  Offsets Others(size_t leaf, size_t shard) const { return At(shard, Runs(leaf, shard).others); }
  size_t SampledCount(size_t leaf) const;

  // Calls visit(row) for each row of the sample in `leaf`, in ascending order.
  template <typename Visit>
  void ForEachSampled(size_t leaf, Visit visit) const {
    for (size_t shard = 0; shard < shards_; ++shard) {
      for (const uint16_t offset : Sampled(leaf, shard)) visit(shard * kShardRows + offset);
    }
  }

 private:
  struct Run {
    uint16_t begin = 0;
    uint16_t end = 0;
  };
  struct LeafRuns {
    Run sampled;
    Run others;
  };

  const LeafRuns& Runs(size_t leaf, size_t shard) const { return runs_[leaf * shards_ + shard]; }
  Offsets At(size_t shard, Run run) const {
    return offsets_.span().subspan(shard * kShardRows + run.begin, run.end - run.begin);
  }

  size_t shards_;
  Buffer<uint16_t> offsets_;
  std::vector<LeafRuns> runs_;
};

}  // namespace fitd
