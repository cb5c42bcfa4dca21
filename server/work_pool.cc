#include "server/work_pool.h"

#include <algorithm>
#include <future>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

thread_local bool is_pool_thread = false;

}  // namespace

WorkPool::~WorkPool() {
  std::unique_lock lock(mutex_);
  waiting_.clear();
  const std::vector<std::jthread> threads = std::move(threads_);
  lock.unlock();
}

absl::Status WorkPool::Submit(Task task) {
  Entries displaced;
  absl::Status refusal;
  bool is_taken = false;
  {
    const std::lock_guard lock(mutex_);
    const auto is_full = [&] {
      return places_taken_ >= limits_.max_waiting ||
             waiting_bytes_ + task.bytes > limits_.max_waiting_bytes;
    };
    // Tasks whose callers have left make room first.
    if (is_full()) StartWhatMay();
    const bool needs_place = running_ == limits_.max_threads || !MayStart(task);
    while (needs_place && is_full()) {
      refusal = Error(reason::kOverloaded, "{} requests are waiting already; try again later",
                      places_taken_);
      const auto other = FindDisplaceable(task.caller);
      if (other == waiting_.end()) break;
      MoveFromQueue(other, displaced);
    }
    is_taken = !needs_place || !is_full();
    if (is_taken) Enqueue({std::move(task)});
  }
  for (const Entry& entry : displaced) entry.task.run(refusal);
  return is_taken ? absl::OkStatus() : refusal;
}

absl::Status WorkPool::Await(Task task, absl::FunctionRef<absl::Status()> work) {
  if (is_pool_thread) return work();
  const auto packaged = std::make_shared<std::packaged_task<absl::Status()>>(work);
  std::future<absl::Status> result = packaged->get_future();
  task.run = [packaged](const absl::Status&) { (*packaged)(); };
  {
    const std::lock_guard lock(mutex_);
    Enqueue({std::move(task), /*has_place=*/false});
  }
  return result.get();
}

size_t WorkPool::waiting() const {
  const std::lock_guard lock(mutex_);
  return waiting_.size();
}

void WorkPool::Enqueue(Entry entry) {
  ++loads_[entry.task.caller].waiting;
  places_taken_ += entry.has_place ? 1 : 0;
  waiting_bytes_ += entry.task.bytes;
  waiting_.push_back(std::move(entry));
  StartWhatMay();
}

bool WorkPool::MayStart(const Task& task) const {
  const auto load = loads_.find(task.caller);
  if (load == loads_.end() || task.deadline.HasPassed()) return true;
  const auto& [running, waiting, running_by_subject] = load->second;
  return running < BlockCount(limits_.threads, loads_.size()) ||
         (running < 2 * limits_.threads && !running_by_subject.contains(task.subject));
}

void WorkPool::StartWhatMay() {
  const auto rank = [this](const Task& task) {
    const Load& load = loads_.at(task.caller);
    const auto subject = load.running_by_subject.find(task.subject);
    return std::pair(load.running, subject == load.running_by_subject.end() ? 0 : subject->second);
  };
  while (running_ < limits_.max_threads) {
    auto next = waiting_.end();
    for (auto each = waiting_.begin(); each != waiting_.end(); ++each) {
      if (MayStart(each->task) && (next == waiting_.end() || rank(each->task) < rank(next->task)))
        next = each;
    }
    if (next == waiting_.end()) return;
    Load& load = loads_.at(next->task.caller);
    ++load.running;
    ++load.running_by_subject[next->task.subject];
    MoveFromQueue(next, started_);
    try {
      if (++running_ > threads_.size())
        threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
    } catch (const std::system_error&) {
      // The task waits for one of the threads that there are.
      if (threads_.empty()) throw;
    }
    has_started_.notify_one();
  }
}

WorkPool::Entries::iterator WorkPool::FindDisplaceable(const std::string& newcomer) {
  const auto own = loads_.find(newcomer);
  size_t most = (own == loads_.end() ? 0 : own->second.waiting) + 2;
  auto found = waiting_.end();
  for (auto each = waiting_.begin(); each != waiting_.end(); ++each) {
    const size_t count = loads_.at(each->task.caller).waiting;
    if (!each->has_place || count < most) continue;
    most = count;
    found = each;
  }
  return found;
}

void WorkPool::MoveFromQueue(Entries::iterator entry, Entries& to) {
  --loads_.at(entry->task.caller).waiting;
  places_taken_ -= entry->has_place ? 1 : 0;
  waiting_bytes_ -= entry->task.bytes;
  to.splice(to.end(), waiting_, entry);
}

void WorkPool::Work(const std::stop_token& stop) {
  is_pool_thread = true;
  std::unique_lock lock(mutex_);
  while (has_started_.wait(lock, stop, [this] { return !started_.empty(); })) {
    Task task = std::move(started_.front().task);
    started_.pop_front();
    lock.unlock();
    std::exchange(task.run, nullptr)(absl::OkStatus());
    lock.lock();
    --running_;
    Load& load = loads_.at(task.caller);
    if (--load.running_by_subject[task.subject] == 0) load.running_by_subject.erase(task.subject);
    if (--load.running + load.waiting == 0) loads_.erase(task.caller);
    StartWhatMay();
  }
}

}  // namespace fitd
