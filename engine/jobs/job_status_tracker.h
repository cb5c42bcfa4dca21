#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>

#include "engine/base/status.h"
#include "fitd/v1/job.pb.h"

namespace fitd {

// What is known of jobs in memory only: progress, requests to stop, and that something changed.
// Thread-safe.
class JobStatusTracker {
 public:
  using Clock = std::chrono::steady_clock;

  // Counts the changes. Read it before looking at the jobs, and then wait with it.
  uint64_t revision() const;
  // Returns at the next change after `revision`, or at `deadline`.
  void Wait(uint64_t revision, Clock::time_point deadline) const;
  void AnnounceChange();

  // Between these two, the holder of a lease on `job` may post progress and be asked to stop.
  void Enter(const std::string& lease, const std::string& job);
  void Leave(const std::string& lease);
  bool is_busy() const;

  void PostProgress(const std::string& lease, const v1::Job& report);
  // Shows why the holder of a lease waits, and keeps its progress.
  void PostWait(const std::string& lease, const absl::Status& cause);
  // Shows on queued jobs why none can start; or with OK, no longer.
  void PostQueueWait(const absl::Status& cause);
  void FillProgress(v1::Job& job) const;

  // `id` is that of a job or of a lease.
  void AskToStop(const std::string& id);
  bool ShouldStop(const std::string& lease) const;

  // Asks every job to stop, now and from now on.
  void Close();
  bool closed() const;

 private:
  struct Entry {
    std::string job;
    double progress = 0;
    std::string stage = "starting";
    bool stop = false;
    v1::Job report;  // For its trials.
  };

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  uint64_t revision_ = 0;
  bool closed_ = false;
  std::string queue_stage_;
  std::map<std::string, Entry> running_;  // By lease.
};

}  // namespace fitd
