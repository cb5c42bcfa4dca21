// Abandons work that has run out of time. An exception is the one way out of a solver's inner loops
// that costs them nothing.
#pragma once

#include <exception>

#include "engine/base/deadline.h"

namespace fitd {

struct OutOfTime : std::exception {};

// While it lives, every parallel loop that this thread starts, and every loop within those, throws
// OutOfTime in place of its next piece of work once the deadline has passed.
class LoopDeadline {
 public:
  explicit LoopDeadline(Deadline deadline);
  LoopDeadline(const LoopDeadline&) = delete;
  LoopDeadline& operator=(const LoopDeadline&) = delete;
  ~LoopDeadline();

 private:
  Deadline outer_;
};

// Does the same for a serial loop that may run for long without reporting progress.
void CheckLoopDeadline();

// Returns what `work` does, a Status or StatusOr, unless it is abandoned at the deadline.
template <typename Work>
std::invoke_result_t<Work> Within(Deadline deadline, Work work) {
  try {
    const LoopDeadline limit(deadline);
    return work();
  } catch (const OutOfTime&) {
    FITD_RETURN_IF_ERROR(deadline.Check());
    throw;
  }
}

}  // namespace fitd
