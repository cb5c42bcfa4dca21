#include "engine/learners/trees/growing/narrow_histogram.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

constexpr size_t kBinsApart = 256;
constexpr size_t kMaxPassWidth = 32;
constexpr size_t kListedRows = 4096;
constexpr size_t kRowsAhead = 24;  // Adding so many takes as long as a trip to memory.

// Features that one pass over some rows adds to.
struct Pass {
  size_t first;
  size_t width;
  NarrowSum* bins;
  // What may still be added before any bin could overflow.
  int64_t rows_left = NarrowSum::kMaxRows;
  int64_t load_left = NarrowSum::kMaxLoad;
};

// Returns how many of the rows it had room for. It is bound by its stores, one for each feature.
template <size_t kWidth>
size_t AddToPass(const BinnedFeatures& data, const NarrowSum* gradients, const RowIndex* rows,
                 size_t count, Pass& pass) {
  const uint8_t* table = data.row(0) + pass.first;
  const size_t row_bytes = data.row_bytes();
  NarrowSum* bins = pass.bins;
  int64_t load_left = pass.load_left;
  count = std::min<size_t>(count, pass.rows_left);
  size_t i = 0;
  for (; i < count; ++i) {
    const NarrowSum gradient = gradients[rows[i]];
    load_left -= gradient.load();
    if (load_left < 0) [[unlikely]]
      break;
    __builtin_prefetch(table + rows[i + kRowsAhead] * row_bytes);
    __builtin_prefetch(gradients + rows[i + kRowsAhead]);
    const uint8_t* row = table + rows[i] * row_bytes;
#pragma GCC unroll 32
    for (size_t f = 0; f < kWidth; ++f) (bins + f * kBinsApart)[row[f]].bits += gradient.bits;
  }
  pass.rows_left -= static_cast<int64_t>(i);
  pass.load_left = load_left;
  return i;
}

// Sums that are a little larger than the cache cost less than another pass.
size_t WidestPass() {
  const auto cache_bytes =
      static_cast<size_t>(std::max(sysconf(_SC_LEVEL1_DCACHE_SIZE), 32L << 10));
  return std::min(cache_bytes * 5 / 4 / (kBinsApart * sizeof(NarrowSum)), kMaxPassWidth);
}

}  // namespace

void AddNarrowRows(const BinnedFeatures& data, const NarrowSum* gradients,
                   const GradientScale& scale, RowCursor cursor, size_t first,
                   std::span<const size_t> starts, GradientSum* sums) {
  static constexpr auto kAddToPass = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{AddToPass<kIndex + 1>...};
  }(std::make_index_sequence<kMaxPassWidth>());
  static const size_t widest = WidestPass();

  const size_t features = starts.size() - 1;
  // All zero between calls.
  thread_local std::vector<NarrowSum> narrow;
  narrow.resize(std::max(narrow.size(), features * kBinsApart));
  std::vector<Pass> passes;
  for (size_t i = 0, count = BlockCount(features, widest); i < count; ++i) {
    const size_t begin = features * i / count;
    passes.push_back(
        {first + begin, features * (i + 1) / count - begin, &narrow[begin * kBinsApart]});
  }
  const auto flush = [&, own = scale](Pass& pass) {
    for (size_t f = 0; f < pass.width; ++f) {
      const size_t position = pass.first - first + f;
      const std::span bins(pass.bins + f * kBinsApart, starts[position + 1] - starts[position]);
      GradientSum* wide = sums + starts[position];
      for (size_t bin = 0; bin < bins.size(); ++bin) wide[bin] += own.Widen(bins[bin]);
      std::ranges::fill(bins, NarrowSum{});
    }
    pass = {pass.first, pass.width, pass.bins};
  };

  std::array<RowIndex, kListedRows + kRowsAhead> rows;
  while (const size_t count = cursor.Read(std::span(rows).first(kListedRows))) {
    std::fill_n(&rows[count], kRowsAhead, rows[count - 1]);
    for (Pass& pass : passes) {
      for (size_t done = 0; true; flush(pass)) {
        done += kAddToPass[pass.width - 1](data, gradients, &rows[done], count - done, pass);
        if (done == count) break;
      }
    }
  }
  std::ranges::for_each(passes, flush);
}

}  // namespace fitd
