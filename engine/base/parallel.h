// Parallel loops on one shared pool. They may nest.
//
// Results must not depend on the thread count. So cut work into blocks whose bounds depend on the
// data alone, give each block its own result, and merge the results in block order.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>

namespace fitd {

// Limits the whole process to `threads` threads at work; 0 means one for each core.
void SetThreadCount(int threads);
int ThreadCount();

// Calls body(i) for each i below `count`, and returns when all have. A count of 1 stays on the
// calling thread. While it waits, the caller runs only this loop's work, so its thread-local
// scratch space is safe from unrelated tasks.
void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body);

constexpr size_t BlockCount(size_t count, size_t block_size) {
  return (count + block_size - 1) / block_size;
}

// Calls body(begin, end) for each run of `block_size` items; begin / block_size numbers the block.
void ParallelBlocks(size_t count, size_t block_size, absl::FunctionRef<void(size_t, size_t)> body);

}  // namespace fitd
