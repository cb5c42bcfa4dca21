#include "engine/learners/trees/growing/row_partition.h"

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

// Fewer rows than this are divided sooner than another thread could start on them.
constexpr size_t kRowsPerTask = 8192;

// For each choice among eight offsets, the byte shuffle that brings the chosen ones to the front.
// Highway's own Compress() is several times slower with GCC, which copies its table for each call.
[[maybe_unused]] constexpr auto kPackings = [] {
  std::array<std::array<uint8_t, 16>, 256> shuffles{};
  for (size_t chosen = 0; chosen < shuffles.size(); ++chosen) {
    for (size_t from = 0, to = 0; from < 16; ++from) {
      if ((chosen >> from / 2 & 1) != 0) shuffles[chosen][to++] = from;
    }
  }
  return shuffles;
}();

// Moves the offsets for which goes_right() is 1 to the end, keeping their order, and returns how
// many stay. Each is written to both sides, since a branch here could not be predicted.
template <typename GoesRight>
size_t StablePartition(std::span<uint16_t> offsets, GoesRight goes_right) {
  std::array<uint16_t, RowPartition::kShardRows + 8> moved;
  size_t right = 0;
  const size_t size = offsets.size();
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  namespace simd = hwy::HWY_NAMESPACE;
  const simd::Full128<uint8_t> d;
  const auto bytes_of = [](uint16_t& offset) { return reinterpret_cast<uint8_t*>(&offset); };
  for (; i + 8 <= size; i += 8) {
    unsigned rights = 0;
    for (size_t k = 8; k-- > 0;) rights = 2 * rights + goes_right(offsets[i + k]);
    const auto block = simd::LoadU(d, bytes_of(offsets[i]));
    const auto pack = [&](unsigned chosen, uint16_t& to) {
      simd::StoreU(simd::TableLookupBytes(block, simd::LoadU(d, kPackings[chosen].data())), d,
                   bytes_of(to));
    };
    pack(rights ^ 0xFF, offsets[i - right]);
    pack(rights, moved[right]);
    right += std::popcount(rights);
  }
#endif
  for (; i < size; ++i) {
    const uint16_t offset = offsets[i];
    offsets[i - right] = offset;
    moved[right] = offset;
    right += goes_right(offset);
  }
  std::copy_n(moved.begin(), right, offsets.last(right).begin());
  return size - right;
}

}  // namespace

RowPartition::RowPartition(size_t rows)
    : shards_(std::max<size_t>(BlockCount(rows, kShardRows), 1)), offsets_(rows) {}

void RowPartition::Reset(std::span<const uint8_t> in_sample) {
  runs_.assign(shards_, {});
  ParallelBlocks(offsets_.size(), kShardRows, [&](size_t begin, size_t end) {
    const std::span<uint16_t> offsets = offsets_.span().subspan(begin, end - begin);
    std::iota(offsets.begin(), offsets.end(), uint16_t{0});
    const auto size = static_cast<uint16_t>(offsets.size());
    const auto is_out = [&](size_t offset) { return in_sample[begin + offset] == 0; };
    const uint16_t sampled = in_sample.empty() ? size : StablePartition(offsets, is_out);
    runs_[begin / kShardRows] = {{0, sampled}, {sampled, size}};
  });
}

void RowPartition::Divide(size_t leaf, const uint8_t* column, const Sides& sides) {
  const size_t new_leaf = leaves();
  runs_.resize(runs_.size() + shards_);
  const size_t tasks = 1 + SampledCount(leaf) / kRowsPerTask;
  ParallelBlocks(shards_, BlockCount(shards_, tasks), [&](size_t begin, size_t end) {
    for (size_t shard = begin; shard < end; ++shard) {
      const uint8_t* bins = column + shard * kShardRows;
      const auto split_off = [&](Run& left) {
        const auto offsets =
            offsets_.span().subspan(shard * kShardRows + left.begin, left.end - left.begin);
        const size_t kept = StablePartition(offsets, [&](size_t i) { return sides[bins[i]]; });
        const Run right{static_cast<uint16_t>(left.begin + kept), left.end};
        left.end = right.begin;
        return right;
      };
      LeafRuns& runs = runs_[leaf * shards_ + shard];
      runs_[new_leaf * shards_ + shard] = {split_off(runs.sampled), split_off(runs.others)};
    }
  });
}

size_t RowPartition::SampledCount(size_t leaf) const {
  size_t count = 0;
  for (size_t shard = 0; shard < shards_; ++shard) count += Sampled(leaf, shard).size();
  return count;
}

}  // namespace fitd
