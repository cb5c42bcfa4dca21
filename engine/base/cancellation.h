// Stops work whose deadline has passed, or whose caller has left.
//
// The work calls a cancellation point now and then, which throws `Cancelled`: that is the one way
// out of a solver's inner loops that costs them nothing. It is the only exception that fitd throws
// on purpose, besides std::bad_alloc, and RunCancellable() turns it back into a status.
#pragma once

#include <exception>

#include "engine/base/deadline.h"

namespace fitd {

struct Cancelled : std::exception {};

// While it lives, this thread's cancellation points obey the deadline, and so do those in the
// parallel loops that it starts. Scopes nest, and the earlier deadline counts.
class CancellationScope {
 public:
  explicit CancellationScope(Deadline deadline);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  Deadline outer_;
};

// A cancellation point. ParallelFor() has one before each item, and FitContext::Checkpoint() is
// one.
void ThrowIfCancelled();

// Returns what `work` does, a Status or StatusOr, or else why the deadline stopped it.
template <typename Work>
std::invoke_result_t<Work> RunCancellable(Deadline deadline, Work work) {
  try {
    const CancellationScope scope(deadline);
    return work();
  } catch (const Cancelled&) {
    FITD_RETURN_IF_ERROR(deadline.Check());
    throw;  // For an outer scope.
  }
}

}  // namespace fitd
