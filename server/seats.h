#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>

#include "engine/base/status.h"

namespace fitd {

// Bounds the calls that hold a thread for long. When all seats are taken, the call that has waited
// longest for its caller loses its own, so idle streams keep nobody out. Thread-safe.
class Seats {
  using Clock = std::chrono::steady_clock;

 public:
  class Seat {
   public:
    // `evict` makes the call end soon. It is called from another thread, while the seat lives.
    Seat(Seats& seats, std::function<void()> evict) : seats_(seats), evict_(std::move(evict)) {}
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

    absl::Status Take();

    // An idle seat may be given to another call.
    void set_idle(bool idle) { idle_since_ = idle ? Clock::now() : Clock::time_point::max(); }

    // Returns what `wait` does, and is idle meanwhile.
    template <typename Wait>
    auto Idly(Wait wait) {
      set_idle(true);
      auto result = wait();
      set_idle(false);
      return result;
    }

   private:
    Seats& seats_;
    const std::function<void()> evict_;
    std::atomic<Clock::time_point> idle_since_ = Clock::time_point::max();
  };

  explicit Seats(size_t count) : count_(count) {}

 private:
  const size_t count_;
  std::mutex mutex_;
  std::list<Seat*> taken_;
};

}  // namespace fitd
