#include "engine/learners/trees/growing/histogram.h"

#include <hwy/highway.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/base/parallel.h"
#include "engine/learners/trees/growing/narrow_histogram.h"

namespace fitd {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Group = HistogramBuilder::Group;

constexpr size_t kWindow = BinnedFeatures::kReadAhead;
constexpr size_t kTileRows = 2048;
constexpr size_t kTileGroups = 8;
// A thread's share must repay clearing and merging its own sums.
constexpr size_t kRowsPerPart = 2048;

// For each feature of a group, how many bytes into the group's sums a row's bin lies.
struct alignas(16) Cells : std::array<uint16_t, Group::kMaxWidth> {};

// Some rows of a leaf, gathered from all over memory so that each group can stream through them
// while its sums stay in the first-level cache.
struct Tile {
  std::array<GradientSum, kTileRows> gradients;
  // The spare line keeps the groups from competing for the same cache sets.
  std::array<std::array<Cells, kTileRows + 4>, kTileGroups> cells;
};

HWY_INLINE void LocateCells(const uint8_t* row, const Group& group, Cells& out) {
  const uint8_t* bins = row + group.window;
#if HWY_TARGET == HWY_SCALAR
  for (size_t i = 0; i < group.width; ++i) {
    out[i] = (bins[group.shuffle[2 * i]] + group.starts[i]) * sizeof(GradientSum);
  }
#else
  const hn::Full128<uint8_t> bytes;
  const hn::Full128<uint16_t> words;
  const auto chosen = hn::BitCast(
      words,
      hn::TableLookupBytesOr0(hn::LoadU(bytes, bins), hn::Load(bytes, group.shuffle.data())));
  static_assert(sizeof(GradientSum) == 1 << 4);
  hn::Store(hn::ShiftLeft<4>(hn::Add(chosen, hn::Load(words, group.starts.data()))), words,
            out.data());
#endif
}

template <size_t kGroups>
void Gather(const BinnedFeatures& data, const GradientSum* gradients, const Group* first,
            std::span<const RowIndex> rows, Tile& tile) {
  std::array<Group, kGroups> groups;  // A copy that no store can alias, so it stays in registers.
  std::copy_n(first, kGroups, groups.begin());
  const uint8_t* bins = data.row(0);
  const size_t row_bytes = data.row_bytes();
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t row = rows[i];
    tile.gradients[i] = gradients[row];
    for (size_t g = 0; g < kGroups; ++g) {
      LocateCells(bins + row * row_bytes, groups[g], tile.cells[g][i]);
    }
  }
}

// The rows of the next tile, and where in memory their bins and gradients lie.
struct Upcoming {
  const RowIndex* rows;
  const uint8_t* bins;
  size_t row_bytes;
  const GradientSum* gradients;
};

// Adds the rows of a tile to one group's sums. That leaves the memory bus idle, so every fourth row
// also asks for one of the upcoming rows to be brought into the second-level cache.
template <size_t kWidth>
void Accumulate(const Cells* cells, const GradientSum* gradients, size_t count, Upcoming upcoming,
                GradientSum* sums) {
  auto* bytes = reinterpret_cast<char*>(sums);
  const auto add = [&](size_t i) {
    const GradientSum gradient = gradients[i];
    // No two features share a sum, which the compiler cannot know. Loading all of them before
    // storing any is a quarter faster.
    std::array<GradientSum*, kWidth> places;
    std::array<GradientSum, kWidth> updated;
    for (size_t f = 0; f < kWidth; ++f) {
      places[f] = reinterpret_cast<GradientSum*>(bytes + cells[i][f]);
      updated[f] = *places[f] + gradient;
    }
    for (size_t f = 0; f < kWidth; ++f) *places[f] = updated[f];
  };
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const size_t row = *upcoming.rows++;
    __builtin_prefetch(upcoming.bins + row * upcoming.row_bytes, 0, 2);
    __builtin_prefetch(upcoming.gradients + row, 0, 2);
    add(i);
    add(i + 1);
    add(i + 2);
    add(i + 3);
  }
  for (; i < count; ++i) add(i);
}

void AddTile(const BinnedFeatures& data, const GradientSum* gradients,
             std::span<const Group> groups, std::span<const RowIndex> rows, const RowIndex* next,
             GradientSum* sums) {
  static constexpr std::array kGather = {Gather<1>, Gather<2>, Gather<3>, Gather<4>,
                                         Gather<5>, Gather<6>, Gather<7>, Gather<8>};
  static constexpr std::array kAccumulate = {Accumulate<1>, Accumulate<2>, Accumulate<3>,
                                             Accumulate<4>, Accumulate<5>, Accumulate<6>,
                                             Accumulate<7>, Accumulate<8>};
  thread_local const auto tile = std::make_unique_for_overwrite<Tile>();
  kGather[groups.size() - 1](data, gradients, groups.data(), rows, *tile);
  for (size_t g = 0; g < groups.size(); ++g) {
    const Upcoming upcoming{next + g % 4 * (kTileRows / 4), data.row(0) + groups[g].window,
                            data.row_bytes(), gradients};
    kAccumulate[groups[g].width - 1](tile->cells[g].data(), tile->gradients.data(), rows.size(),
                                     upcoming, sums + groups[g].first_bin);
  }
}

}  // namespace

HistogramBuilder::HistogramBuilder(const BinnedFeatures& data) : data_(data) {
  for (size_t feature = 0; feature < data.features(); ++feature) {
    capacity_ += data.bins(feature).size();
  }
}

void HistogramBuilder::ChooseFeatures(std::span<const uint32_t> features) {
  const size_t width = BlockCount(features.size(), BlockCount(features.size(), Group::kMaxWidth));
  // A window that ran past its row would wait for a cache line that nothing has prefetched.
  const size_t last_window = std::max(data_.row_bytes(), kWindow) - kWindow;
  starts_.assign(1, 0);
  groups_.clear();
  for (const size_t feature : features) {
    if (groups_.empty() || groups_.back().width == width ||
        feature >= groups_.back().window + kWindow) {
      groups_.push_back({.window = std::min(feature, last_window), .first_bin = starts_.back()});
      groups_.back().shuffle.fill(0x80);  // Selects zero.
    }
    Group& group = groups_.back();
    group.shuffle[2 * group.width] = feature - group.window;
    group.starts[group.width++] = group.bins;
    group.bins += data_.bins(feature).size();
    starts_.push_back(group.first_bin + group.bins);
  }
}

void HistogramBuilder::Divide(const RowPartition& rows, size_t leaf, size_t slabs, Histogram& out,
                              absl::FunctionRef<void(size_t, RowCursor, GradientSum*)> add) {
  const size_t count = rows.SampledCount(leaf);
  const size_t parts =
      std::clamp<size_t>(count / kRowsPerPart, 1, BlockCount(ThreadCount(), slabs));
  partials_in_use_ = parts - 1;
  while (partials_.size() < partials_in_use_) partials_.push_back(Allocate());
  ParallelFor(slabs * parts, [&](size_t task) {
    const size_t part = task / slabs;
    const size_t begin = count * part / parts;
    add(task % slabs, {rows, leaf, begin, count * (part + 1) / parts - begin},
        part == 0 ? out.data() : partials_[part - 1].data());
  });
  if (data_.ranks().is_alone()) return;
  for (size_t position = 0; position + 1 < starts_.size(); ++position) Complete(position, out);
  partials_in_use_ = 0;
  data_.ranks().AddUp({reinterpret_cast<uint64_t*>(out.data()), 2 * chosen_bins()});
}

void HistogramBuilder::Build(const RowPartition& rows, size_t leaf, const GradientSum* gradients,
                             Histogram& out) {
  const size_t slabs = BlockCount(groups_.size(), kTileGroups);
  Divide(rows, leaf, slabs, out, [&](size_t slab, RowCursor cursor, GradientSum* sums) {
    const std::span groups(groups_.data() + groups_.size() * slab / slabs,
                           groups_.data() + groups_.size() * (slab + 1) / slabs);
    for (const Group& group : groups)
      std::fill_n(sums + group.first_bin, group.bins, GradientSum{});
    std::array<std::array<RowIndex, kTileRows>, 2> lists{};
    size_t size = cursor.Read(lists[0]);
    for (size_t now = 0; size > 0; now = 1 - now) {
      const size_t next_size = cursor.Read(lists[1 - now]);
      AddTile(data_, gradients, groups, {lists[now].data(), size}, lists[1 - now].data(), sums);
      size = next_size;
    }
  });
}

void HistogramBuilder::Build(const RowPartition& rows, size_t leaf, const NarrowSum* gradients,
                             const GradientScale& scale, Histogram& out) {
  const size_t features = data_.features();
  const size_t slabs = BlockCount(features, kTileGroups * Group::kMaxWidth);
  Divide(rows, leaf, slabs, out, [&](size_t slab, RowCursor cursor, GradientSum* sums) {
    const size_t first = features * slab / slabs;
    const std::span starts(&starts_[first], &starts_[features * (slab + 1) / slabs] + 1);
    std::fill(sums + starts.front(), sums + starts.back(), GradientSum{});
    AddNarrowRows(data_, gradients, scale, cursor, first, starts, sums);
  });
}

void HistogramBuilder::Complete(size_t position, Histogram& out) const {
  const std::span<GradientSum> sums = BinsOf(position, out);
  for (size_t part = 0; part < partials_in_use_; ++part) {
    const GradientSum* partial = &partials_[part][starts_[position]];
    for (size_t bin = 0; bin < sums.size(); ++bin) sums[bin] += partial[bin];
  }
}

}  // namespace fitd
