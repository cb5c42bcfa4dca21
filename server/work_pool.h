#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/store/reasons.h"

namespace fitd {

// Threads for requests that are too slow for a network thread, with a bounded queue. Thread-safe.
class WorkPool {
 public:
  WorkPool(int threads, size_t max_waiting, size_t max_waiting_bytes);

  // Refuses at once if too many wait already. `bytes` is the size of the request.
  absl::Status Submit(size_t bytes, std::function<void()> work);
  size_t waiting() const;

 private:
  struct Task {
    size_t bytes;
    std::function<void()> work;
  };

  void Work(const std::stop_token& stop);

  const size_t max_waiting_;
  const size_t max_waiting_bytes_;
  mutable std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<Task> tasks_;
  size_t waiting_bytes_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace fitd
