#pragma once

#include <absl/functional/function_ref.h>

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/base/deadline.h"
#include "engine/store/reasons.h"

namespace fitd {

// Threads for requests that are too slow for a network thread, shared fairly among callers. A task
// cannot be paused, so a caller whose share is held by another's tasks gets further threads until
// those end. Thread-safe.
class WorkPool {
 public:
  struct Limits {
    size_t threads = 1;  // That the callers divide among them.
    size_t max_threads = 1;
    size_t max_waiting = 0;
    size_t max_waiting_bytes = 0;
  };

  struct Task {
    std::string caller;
    // Such as a model. A caller's slow work on one does not hold up its work on another.
    std::string subject;
    size_t bytes = 0;  // Of the request.
    Deadline deadline;
    // Called once: with OK on a thread of the pool; or with a refusal on any, if the task loses its
    // place in the queue to a caller that has fewer there.
    std::function<void(const absl::Status&)> run;
  };

  explicit WorkPool(const Limits& limits) : limits_(limits) {}
  ~WorkPool();

  // Refuses at once if too many wait already, and then never runs the task.
  absl::Status Submit(Task task);
  // Runs `work` as the task, and waits for it. Something else must bound the callers of this, since
  // it takes no place in the queue. On a thread of the pool, it runs `work` at once.
  absl::Status Await(Task task, absl::FunctionRef<absl::Status()> work);

  size_t waiting() const;

 private:
  struct Entry {
    Task task;
    bool has_place = true;
  };
  struct Load {
    size_t running = 0;
    size_t waiting = 0;
    std::map<std::string, size_t> running_by_subject;
  };
  using Entries = std::list<Entry>;

  void Work(const std::stop_token& stop);
  // These need `mutex_`.
  void Enqueue(Entry entry);
  bool MayStart(const Task& task) const;
  void StartWhatMay();
  Entries::iterator FindDisplaceable(const std::string& newcomer);
  void MoveFromQueue(Entries::iterator entry, Entries& to);

  const Limits limits_;
  mutable std::mutex mutex_;
  std::condition_variable_any has_started_;
  Entries waiting_;
  Entries started_;                    // They count as running, and a thread is about to take them.
  std::map<std::string, Load> loads_;  // Of the callers that have any task.
  size_t places_taken_ = 0;
  size_t waiting_bytes_ = 0;
  size_t running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace fitd
