#include "engine/base/parallel.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <optional>
#include <vector>

#include "engine/base/cancellation.h"
#include "engine/base/loop_runner.h"

namespace fitd {
namespace {

void RunOnPool(size_t count, absl::FunctionRef<void(size_t)> body) {
#ifdef FITD_PLAIN_THREADS
  // ThreadSanitizer cannot see how Debian's TBB hands work over, and would report every loop.
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) body(i);
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<size_t>(count, ThreadCount()))
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
#else
  // By default, an exception in an outer loop would make this one return with its work undone.
  tbb::task_group_context own(tbb::task_group_context::isolated);
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(size_t{0}, count, body, own); });
#endif
}

LoopRunner loop_runner = RunOnPool;
thread_local Deadline loop_deadline;

}  // namespace

CancellationScope::CancellationScope(Deadline deadline) : outer_(loop_deadline) {
  loop_deadline.time = std::min(deadline.time, outer_.time);
  if (deadline.cancelled != nullptr) loop_deadline.cancelled = deadline.cancelled;
}

CancellationScope::~CancellationScope() { loop_deadline = outer_; }

void ThrowIfCancelled() {
  if (loop_deadline.HasPassed()) throw Cancelled();
}

void SetThreadCount(int threads) {
  static auto& limit = *new std::optional<tbb::global_control>;
  limit.reset();
  if (threads > 0) limit.emplace(tbb::global_control::max_allowed_parallelism, threads);
}

int ThreadCount() {
  return static_cast<int>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

void SetLoopRunner(LoopRunner runner) { loop_runner = runner; }

void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> body) {
  if (count == 0) return;
  ThrowIfCancelled();
  if (count == 1) return body(0);
  const Deadline deadline = loop_deadline;
  if (!deadline.can_pass()) return loop_runner(count, body);
  loop_runner(count, [&](size_t i) {
    const CancellationScope inherited(deadline);
    ThrowIfCancelled();
    body(i);
  });
}

void ParallelBlocks(size_t count, size_t block_size, absl::FunctionRef<void(size_t, size_t)> body) {
  if (count > 0 && count <= block_size) return body(0, count);
  ParallelFor(BlockCount(count, block_size), [&](size_t block) {
    body(block * block_size, std::min(count, (block + 1) * block_size));
  });
}

}  // namespace fitd
