#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace fitd {

// A thread that calls `tick` after every `pause`, until the thread's object is destroyed.
template <typename Tick>
std::jthread Every(std::chrono::milliseconds pause, Tick tick) {
  return std::jthread([pause, tick](const std::stop_token& stop) mutable {
    std::mutex mutex;
    std::condition_variable_any stopping;
    std::unique_lock lock(mutex);
    while (!stopping.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) tick();
  });
}

}  // namespace fitd
