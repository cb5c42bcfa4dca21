#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "engine/base/status.h"

namespace fitd {

// Bounds the calls that hold a thread for long. When all permits are taken, the call that has
// waited longest for its caller loses its own, so idle streams keep nobody out. If none is idle,
// the caller with the most permits loses one to a caller with fewer. Thread-safe.
class ConcurrencyLimiter {
  using Clock = std::chrono::steady_clock;

 public:
  class Permit {
   public:
    // `evict` makes the call end soon, and `watch`, if given, is called many times a second. Both
    // are called from another thread, while the permit lives.
    Permit(ConcurrencyLimiter& limiter, std::string caller, std::function<void()> evict,
           std::function<void()> watch)
        : limiter_(limiter),
          caller_(std::move(caller)),
          evict_(std::move(evict)),
          watch_(std::move(watch)) {}
    Permit(const Permit&) = delete;
    Permit& operator=(const Permit&) = delete;
    ~Permit();

    absl::Status Take();

    // An idle permit may be given to another call.
    void set_idle(bool idle) { idle_since_ = idle ? Clock::now() : Clock::time_point::max(); }

    // Returns what `wait` does, and is idle meanwhile. Waits may nest.
    template <typename Wait>
    auto Idly(Wait wait) {
      const Clock::time_point before = idle_since_;
      idle_since_ = std::min(before, Clock::now());
      auto result = wait();
      idle_since_ = before;
      return result;
    }

   private:
    friend class ConcurrencyLimiter;

    ConcurrencyLimiter& limiter_;
    const std::string caller_;
    const std::function<void()> evict_;
    const std::function<void()> watch_;
    std::atomic<Clock::time_point> idle_since_ = Clock::time_point::max();
  };

  explicit ConcurrencyLimiter(size_t count);

 private:
  // Null if none may be taken. It needs `mutex_`.
  Permit* FindPermitFor(const std::string& caller) const;

  const size_t count_;
  std::mutex mutex_;
  std::list<Permit*> taken_;
  std::jthread watcher_;
};

}  // namespace fitd
