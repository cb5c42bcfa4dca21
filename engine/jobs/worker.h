#pragma once

#include <set>
#include <thread>

#include "engine/jobs/job_board.h"
#include "engine/jobs/job_order.h"
#include "engine/jobs/leases.h"
#include "engine/registry/registry.h"

namespace fitd {

// The threads that run this process's jobs, until the board is closed. A job that is running then
// goes back to the queue.
class Workers {
 public:
  Workers(Registry& registry, JobBoard& board, const JobLimits& limits, const JobQuotas& quotas)
      : registry_(registry),
        catalog_(*registry.store.catalog),
        board_(board),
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
  JobBoard& board_;
  const JobLimits limits_;
  const JobQuotas quotas_;

  std::mutex claiming_;
  bool has_recovered_ = false;
  std::set<std::string> helped_;  // Running jobs for which this process has done what it can.
  // Since when a job has been left to workers that have nothing to do.
  std::optional<JobBoard::Clock::time_point> deferring_since_;
  std::vector<std::jthread> threads_;
};

}  // namespace fitd
