// Parallel sums that come out the same, bit for bit, at any thread count.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <span>
#include <vector>

namespace fitd {

// How many consecutive items to give each task when each task needs `width` doubles of its own.
// It depends on these two sizes alone, and keeps all tasks' doubles to about 64 MB where it can.
size_t ItemsPerTask(size_t items, size_t width);

// Calls add(begin, end, sums) for runs of the items, each with its own `width` zeros to add to,
// and returns their total, taken in the items' order.
std::vector<double> OrderedSum(size_t items, size_t width,
                               absl::FunctionRef<void(size_t, size_t, std::span<double>)> add);

}  // namespace fitd
