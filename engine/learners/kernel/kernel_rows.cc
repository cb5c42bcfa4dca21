#include "engine/learners/kernel/kernel_rows.h"

#include <algorithm>

#include "engine/math/tile_kernels.h"

namespace fitd {
namespace {

static_assert(kPointStep % kTileHeightStep == 0);

// With fewer features than this, a kernel value is as soon computed as fetched from memory.
constexpr size_t kCachedFromDims = 32;

// So many kernel rows of a tile stay in the first-level cache, beside the tile itself.
constexpr size_t kBatch = 2 * kQueryStep;

}  // namespace

template <typename T>
KernelRows<T>::KernelRows(const Points& points, const Kernel& kernel, size_t cache_bytes)
    : points_(points),
      kernel_(kernel),
      index_(points, kernel.pairing()),
      slot_of_row_(points.size(), kNone) {
  if (!points.has_sparse() && points.dims() < kCachedFromDims) return;
  const size_t width = PadPoints(points.size());
  const size_t count = std::min(points.size(), cache_bytes / (width * sizeof(T)));
  row_of_slot_.assign(count, kNone);
  last_use_.assign(count, 0);
  slots_ = Buffer<T>(count * width);
}

template <typename T>
auto KernelRows<T>::AssignSlots(std::span<const RowIndex> rows,
                                std::span<const DualVariable> variables) -> std::vector<Source> {
  const size_t width = PadPoints(points_.size());
  std::vector<Source> sources(rows.size());
  ++now_;
  for (size_t i = 0; i < rows.size(); ++i) {
    const RowIndex slot = slot_of_row_[rows[i]];
    if (slot == kNone) continue;
    sources[i] = {&slots_[slot * width], true};
    last_use_[slot] = now_;
  }
  for (size_t i = 0; i < rows.size() && !last_use_.empty(); ++i) {
    // A variable that has reached a bound seldom moves again.
    if (sources[i].filled || !variables[rows[i]].is_free()) continue;
    const size_t slot = std::ranges::min_element(last_use_) - last_use_.begin();
    if (last_use_[slot] == now_) break;
    if (row_of_slot_[slot] != kNone) slot_of_row_[row_of_slot_[slot]] = kNone;
    row_of_slot_[slot] = rows[i];
    slot_of_row_[rows[i]] = static_cast<RowIndex>(slot);
    last_use_[slot] = now_;
    sources[i].slot = &slots_[slot * width];
  }
  return sources;
}

template <typename T>
void KernelRows<T>::Subtract(std::span<const RowIndex> rows, std::span<const T> changes,
                             std::span<DualVariable> variables) {
  const std::vector<Source> sources = AssignSlots(rows, variables);
  std::vector<RowIndex> missing;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!sources[i].filled) missing.push_back(rows[i]);
  }
  const auto queries = index_.Prepare(points_, Rows::List(missing));
  ParallelFor(index_.tile_count(), [&](size_t number) {
    const PointTile tile = index_.tile(number);
    Buffer<T> values((kBatch + 1) * tile.height);
    T* sums = &values[kBatch * tile.height];
    std::vector<double> totals(tile.height);
    for (size_t first = 0, next_query = 0; first < rows.size(); first += kBatch) {
      const auto batch = std::span(sources).subspan(first, std::min(kBatch, rows.size() - first));
      size_t computed = std::ranges::count(batch, false, &Source::filled);
      index_.Compare(queries, next_query, computed, tile, values.data());
      kernel_.Apply(values.span().first(computed * tile.height));
      next_query += computed;
      // Each row goes to its place in the batch, so that the order of the sum never changes.
      for (size_t i = batch.size(); i-- > 0;) {
        const Source source = batch[i];
        const T* from =
            source.filled ? source.slot + tile.begin : &values[--computed * tile.height];
        if (T* to = &values[i * tile.height]; to != from) std::copy_n(from, tile.height, to);
        if (source.slot != nullptr && !source.filled) {
          std::copy_n(from, tile.height, source.slot + tile.begin);
        }
      }
      Multiply(Tile<T>{values.data(), tile.height, batch.size()}, &changes[first], sums);
      for (size_t i = 0; i < tile.height; ++i) totals[i] += sums[i];
    }
    for (size_t i = 0; i < tile.size; ++i) variables[tile.begin + i].residual -= totals[i];
  });
}

template class KernelRows<float>;
template class KernelRows<double>;

}  // namespace fitd
