// Counters that any thread may add to without a lock.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>

namespace fitd {

inline int64_t SteadySeconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::seconds(1);
}

// A histogram of call latencies.
struct Latencies {
  static constexpr std::array kUpperSeconds = {25e-6, 1e-4, 25e-5, 1e-3, 25e-4, 0.01,
                                               0.025, 0.1,  0.25,  1.0,  10.0};

  void Add(std::chrono::nanoseconds time) {
    const double seconds = std::chrono::duration<double>(time).count();
    const auto bucket = std::ranges::lower_bound(kUpperSeconds, seconds) - kUpperSeconds.begin();
    counts[bucket].fetch_add(1, std::memory_order_relaxed);
    nanoseconds.fetch_add(time.count(), std::memory_order_relaxed);
  }

  std::array<std::atomic<uint64_t>, kUpperSeconds.size() + 1> counts{};  // The last has no bound.
  std::atomic<uint64_t> nanoseconds = 0;
};

// The predictions of one version since it was loaded.
struct Usage {
  Latencies calls;
  std::atomic<uint64_t> rows = 0;
  std::atomic<uint64_t> errors = 0;
  // When it was last asked for by its number, by SteadySeconds(); or 0.
  std::atomic<int64_t> last_pinned_call = 0;
  // What a byte of request cost last time, which tells whether the next will be quick.
  std::atomic<float> nanoseconds_per_byte = std::numeric_limits<float>::infinity();
};

}  // namespace fitd
