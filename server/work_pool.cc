#include "server/work_pool.h"

namespace fitd {

WorkPool::WorkPool(int threads, size_t max_waiting, size_t max_waiting_bytes)
    : max_waiting_(max_waiting), max_waiting_bytes_(max_waiting_bytes) {
  for (int i = 0; i < threads; ++i)
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
}

absl::Status WorkPool::Submit(size_t bytes, std::function<void()> work) {
  {
    const std::lock_guard lock(mutex_);
    if (tasks_.size() >= max_waiting_ || waiting_bytes_ + bytes > max_waiting_bytes_) {
      return Error(reason::kOverloaded, "{} requests are waiting already; try again later",
                   tasks_.size());
    }
    waiting_bytes_ += bytes;
    tasks_.push_back({bytes, std::move(work)});
  }
  arrived_.notify_one();
  return absl::OkStatus();
}

size_t WorkPool::waiting() const {
  const std::lock_guard lock(mutex_);
  return tasks_.size();
}

void WorkPool::Work(const std::stop_token& stop) {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (!arrived_.wait(lock, stop, [this] { return !tasks_.empty(); })) return;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    waiting_bytes_ -= task.bytes;
    lock.unlock();
    task.work();
  }
}

}  // namespace fitd
