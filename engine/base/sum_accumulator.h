#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace fitd {

// Sums that requests add to, and that are collected periodically. Being sums, those of different
// times and replicas merge by addition. Thread-safe.
class SumAccumulator {
 public:
  // Calls add(sums), which has at least `size` entries.
  template <typename Adder>
  void Update(size_t size, Adder add) {
    const std::lock_guard lock(mutex_);
    if (sums_.size() < size) sums_.resize(size);
    add(std::span(sums_));
  }

  void Add(std::span<const double> more) {
    Update(more.size(), [&](std::span<double> sums) {
      for (size_t i = 0; i < more.size(); ++i) sums[i] += more[i];
    });
  }

  // Adds to the first sum without the lock, and returns what has been added so since Take().
  uint64_t Count(uint64_t count) {
    return count_.fetch_add(count, std::memory_order_relaxed) + count;
  }

  // Leaves it empty.
  std::vector<double> Take() {
    const std::lock_guard lock(mutex_);
    if (const uint64_t count = count_.exchange(0); count > 0) {
      if (sums_.empty()) sums_.resize(1);
      sums_[0] += static_cast<double>(count);
    }
    return std::exchange(sums_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<double> sums_;
  std::atomic<uint64_t> count_ = 0;
};

}  // namespace fitd
