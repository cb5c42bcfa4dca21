#pragma once

#include <set>
#include <thread>

#include "engine/jobs/job_process.h"
#include "engine/jobs/job_status_tracker.h"
#include "engine/jobs/leases.h"
#include "engine/registry/registry.h"

namespace fitd {

// The threads that run this process's jobs, until the status tracker is closed. A job that is
// running then goes back to the queue.
class Workers {
 public:
  Workers(Registry& registry, JobStatusTracker& tracker, const JobLimits& limits,
          const JobQuotas& quotas)
      : registry_(registry),
        catalog_(*registry.store.catalog),
        tracker_(tracker),
        limits_(limits),
        quotas_(quotas) {}

  // Picks up what an earlier run left, and from then on runs up to `count` jobs at a time.
  void Start(int count);

 private:
  void WorkThroughQueue();
  absl::StatusOr<std::optional<Lease>> Claim();
  absl::StatusOr<std::optional<Lease>> ClaimAs(const std::string& lease);
  absl::Status RecoverOnce();
  void NoteRecovered(const std::vector<StoredJob>& jobs);

  Registry& registry_;
  Catalog& catalog_;
  JobStatusTracker& tracker_;
  const JobLimits limits_;
  const JobQuotas quotas_;

  SpareProcess spare_;
  std::mutex claiming_;
  bool has_recovered_ = false;
  std::set<std::string> helped_;  // Running jobs for which this process has done what it can.
  // Since when a job has been left to workers that have nothing to do.
  std::optional<JobStatusTracker::Clock::time_point> deferring_since_;
  std::vector<std::jthread> threads_;
};

}  // namespace fitd
