#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>

#include "fitd/v1/job.pb.h"

namespace fitd {

// What is known of jobs in memory only: progress, requests to stop, and that something changed.
// Thread-safe.
class JobBoard {
 public:
  using Clock = std::chrono::steady_clock;

  // Counts the changes. Read it before looking at the jobs, and then wait with it.
  uint64_t revision() const;
  // Returns at the next change after `revision`, or at `deadline`.
  void Wait(uint64_t revision, Clock::time_point deadline) const;
  void AnnounceChange();

  // Between these two, a job may post progress and be asked to stop.
  void Enter(const std::string& id);
  void Leave(const std::string& id);

  void PostProgress(const std::string& id, const v1::Job& report);
  void FillProgress(v1::Job& job) const;

  void AskToStop(const std::string& id);
  bool ShouldStop(const std::string& id) const;

  // Asks every job to stop, now and from now on.
  void Close();
  bool closed() const;

 private:
  struct Entry {
    double progress = 0;
    std::string stage = "starting";
    bool stop = false;
  };

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  uint64_t revision_ = 0;
  bool closed_ = false;
  std::map<std::string, Entry> running_;
};

}  // namespace fitd
