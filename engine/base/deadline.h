#pragma once

#include <atomic>
#include <chrono>

#include "engine/base/status.h"

namespace fitd {

namespace reason {
inline constexpr Reason kDeadlinePassed{kDeadlineExceeded, "DEADLINE_PASSED"};
}

// When the caller stops waiting, so that further work is wasted: at a set time, or when it leaves.
struct Deadline {
  using Clock = std::chrono::steady_clock;

  bool can_pass() const { return time != Clock::time_point::max() || cancelled != nullptr; }
  bool HasPassed() const { return IsCancelled() || IsOver(); }
  absl::Status Check() const {
    if (IsOver()) return Error(reason::kDeadlinePassed, "the call's deadline passed");
    return IsCancelled() ? Error(reason::kCallCancelled, "the caller has disconnected")
                         : absl::OkStatus();
  }

  bool IsOver() const { return time != Clock::time_point::max() && Clock::now() >= time; }
  bool IsCancelled() const {
    return cancelled != nullptr && cancelled->load(std::memory_order_relaxed);
  }

  Clock::time_point time = Clock::time_point::max();
  const std::atomic<bool>* cancelled = nullptr;
};

}  // namespace fitd
