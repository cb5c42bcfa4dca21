#include "engine/math/ordered_sum.h"

#include <algorithm>

#include "engine/base/parallel.h"

namespace fitd {

size_t ItemsPerTask(size_t items, size_t width) {
  constexpr size_t kMaxDoubles = size_t{8} << 20;
  constexpr size_t kMaxTasks = 64;
  constexpr size_t kMinItems = 4;  // So that a task repays clearing and merging its doubles.
  const size_t tasks = std::clamp<size_t>(kMaxDoubles / width, 2, kMaxTasks);
  return std::max(kMinItems, BlockCount(items, tasks));
}

std::vector<double> OrderedSum(size_t items, size_t width,
                               absl::FunctionRef<void(size_t, size_t, std::span<double>)> add) {
  const size_t run = ItemsPerTask(items, width);
  std::vector<std::vector<double>> parts(BlockCount(items, run));
  ParallelBlocks(items, run, [&](size_t begin, size_t end) {
    std::vector<double>& part = parts[begin / run];
    part.resize(width);
    add(begin, end, part);
  });
  if (parts.empty()) return std::vector<double>(width);
  std::vector<double> total = std::move(parts.front());
  for (size_t part = 1; part < parts.size(); ++part) {
    for (size_t i = 0; i < width; ++i) total[i] += parts[part][i];
  }
  return total;
}

}  // namespace fitd
