#pragma once

#include <chrono>

#include "engine/base/status.h"

namespace fitd {

namespace reason {
inline constexpr Reason kDeadlinePassed{kDeadlineExceeded, "DEADLINE_PASSED"};
}

// When the caller stops waiting, so that further work is wasted.
struct Deadline {
  using Clock = std::chrono::steady_clock;

  bool HasPassed() const { return time != Clock::time_point::max() && Clock::now() >= time; }
  absl::Status Check() const {
    return HasPassed() ? Error(reason::kDeadlinePassed, "the call's deadline passed")
                       : absl::OkStatus();
  }

  Clock::time_point time = Clock::time_point::max();
};

}  // namespace fitd
