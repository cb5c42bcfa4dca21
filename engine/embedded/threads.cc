#include "engine/embedded/threads.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <utility>

#include "engine/base/loop_runner.h"

namespace fitd {
namespace {

thread_local int allowed_threads = 1;

void RunWithinAllowance(size_t count, absl::FunctionRef<void(size_t)> body) {
  if (allowed_threads <= 1) {
    for (size_t i = 0; i < count; ++i) body(i);
    return;
  }
  tbb::task_arena arena(std::min(allowed_threads, ThreadCount()));
  const ThreadAllowance inner_loops(1);
  arena.execute([&] { tbb::parallel_for(size_t{0}, count, body); });
}

__attribute__((constructor)) void TakeOverLoops() { SetLoopRunner(RunWithinAllowance); }

}  // namespace

ThreadAllowance::ThreadAllowance(int threads) : outer_(std::exchange(allowed_threads, threads)) {}
ThreadAllowance::~ThreadAllowance() { allowed_threads = outer_; }

}  // namespace fitd
