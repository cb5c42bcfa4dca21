#pragma once

#include <algorithm>

#include "engine/base/rows.h"
#include "engine/learners/trees/growing/row_partition.h"

namespace fitd {

// Reads the sampled rows of a leaf in order, across shards.
class RowCursor {
 public:
  RowCursor(const RowPartition& rows, size_t leaf, size_t skipped, size_t count)
      : rows_(rows), leaf_(leaf), position_(skipped), left_(count) {}

  // Fills as much of `list` as there are rows left for, and returns how much.
  size_t Read(std::span<RowIndex> list) {
    const size_t wanted = std::min(list.size(), left_);
    left_ -= wanted;
    RowIndex* out = list.data();
    for (size_t count = wanted; count > 0;) {
      const RowPartition::Offsets offsets = rows_.Sampled(leaf_, shard_);
      if (position_ >= offsets.size()) {
        position_ -= offsets.size();
        ++shard_;
        continue;
      }
      const size_t taken = std::min(count, offsets.size() - position_);
      const RowIndex first = shard_ * RowPartition::kShardRows;
      for (const uint16_t offset : offsets.subspan(position_, taken)) *out++ = first + offset;
      position_ += taken;
      count -= taken;
    }
    return wanted;
  }

 private:
  const RowPartition& rows_;
  size_t leaf_;
  size_t shard_ = 0;
  size_t position_;
  size_t left_;
};

}  // namespace fitd
