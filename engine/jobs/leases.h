// Who may work on which job. Whatever a worker stores, it stores in a transaction that checks its
// lease, so one that was taken for dead can change nothing when it wakes.
#pragma once

#include <chrono>
#include <map>

#include "engine/jobs/fair_share.h"

namespace fitd {

inline constexpr int kMaxAttempts = 3;

struct Lease {
  std::string id;
  StoredJob stored;
  bool is_owner = true;  // Else it helps with the folds or trials.
};

// Each of these is one step of the caller's transaction.

// Starts the job whose turn it is, if there is one.
absl::StatusOr<std::optional<Lease>> ClaimJob(Transaction& transaction, const std::string& lease,
                                              const JobQuotas& quotas);
// The running jobs that could use another helper.
absl::StatusOr<std::vector<std::string>> JobsWantingHelp(Transaction& transaction);
absl::StatusOr<std::optional<Lease>> ClaimHelp(Transaction& transaction, const std::string& lease,
                                               const std::string& job);
// Returns whether the lease is still held.
absl::StatusOr<bool> Renew(Transaction& transaction, const Lease& lease);
// Ends it, and frees its tasks. An owner's job goes back to the queue, and the attempt does not
// count.
absl::Status GiveUp(Transaction& transaction, const Lease& lease);

// Requeues the running jobs that have no owner, or fails those that have been started too often:
// they may be what kills their workers. Returns the jobs.
absl::StatusOr<std::vector<StoredJob>> RecoverJobs(Transaction& transaction);

// Ends the leases that are not renewed. It goes by its own clock and counts only time in which the
// catalog answered, so neither a wrong clock nor an outage takes a job from a sound worker.
class LeaseWatch {
 public:
  static constexpr auto kRenewalInterval = std::chrono::milliseconds(500);
  static constexpr auto kInterval = std::chrono::seconds(1);

  // Call every kInterval. Returns the jobs that it recovered.
  absl::StatusOr<std::vector<StoredJob>> Check(Catalog& catalog);

 private:
  struct Sighting {
    int64_t beats = 0;
    int unchanged = 0;
  };
  std::map<std::string, Sighting> sightings_;
};

}  // namespace fitd
