#include "engine/learners/row_windows.h"

#include <algorithm>
#include <numeric>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

constexpr size_t kRunRows = 64;
constexpr double kMemoryFraction = 0.3;

}  // namespace

RowWindows::RowWindows(size_t rows, size_t row_bytes, double memory_bytes)
    : rows_(rows), runs_(BlockCount(rows, kRunRows)) {
  const double windows =
      std::ceil(static_cast<double>(rows * row_bytes) / (kMemoryFraction * memory_bytes));
  count_ = static_cast<size_t>(std::clamp(windows, 1.0, static_cast<double>(runs_.size())));
  std::iota(runs_.begin(), runs_.end(), 0);
}

size_t RowWindows::most_rows() const {
  return std::min(rows_, BlockCount(runs_.size(), count_) * kRunRows);
}

void RowWindows::Shuffle(Random& random) {
  if (count_ > 1) random.Shuffle(std::span(runs_));
}

std::vector<RowIndex> RowWindows::Window(size_t window) const {
  std::vector<RowIndex> runs(
      runs_.begin() + static_cast<ptrdiff_t>(window * runs_.size() / count_),
      runs_.begin() + static_cast<ptrdiff_t>((window + 1) * runs_.size() / count_));
  std::ranges::sort(runs);
  std::vector<RowIndex> rows;
  rows.reserve(runs.size() * kRunRows);
  for (const size_t run : runs) {
    for (size_t row = run * kRunRows; row < std::min(rows_, (run + 1) * kRunRows); ++row)
      rows.push_back(row);
  }
  return rows;
}

}  // namespace fitd
