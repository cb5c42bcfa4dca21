#include "engine/jobs/leases.h"

#include "engine/wire/messages.h"

namespace fitd {
namespace {

// Longer than a paused writer can keep the others from renewing.
constexpr int kChecksUntilLapse = 12;

constexpr char kFindOwnerless[] =
    "SELECT id FROM jobs WHERE state = ?1 AND NOT EXISTS (SELECT 1 FROM leases WHERE job = jobs.id "
    "AND is_owner = 1)";

absl::StatusOr<std::optional<Lease>> Grant(Transaction& transaction, const std::string& lease,
                                           const std::string& job, bool is_owner) {
  FITD_ASSIGN_OR_RETURN(StoredJob stored, FindJob(transaction, job));
  FITD_RETURN_IF_ERROR(transaction.Run("INSERT INTO leases VALUES (?1, ?2, ?3, 0, 0)",
                                       {lease, job, int64_t{is_owner}}));
  if (is_owner) {
    stored.job.set_attempts(stored.job.attempts() + 1);
    FITD_RETURN_IF_ERROR(UpdateJob(transaction, v1::JOB_STATE_RUNNING, stored.job));
  }
  return Lease{lease, std::move(stored), is_owner};
}

}  // namespace

absl::StatusOr<std::optional<Lease>> ClaimJob(Transaction& transaction, const std::string& lease,
                                              const JobQuotas& quotas) {
  FITD_ASSIGN_OR_RETURN(const std::optional<NextJob> next, FindNextJob(transaction, quotas));
  if (!next) return std::nullopt;
  return Grant(transaction, lease, next->id, /*is_owner=*/true);
}

absl::StatusOr<std::vector<std::string>> JobsWantingHelp(Transaction& transaction) {
  FITD_ASSIGN_OR_RETURN(const SqlRows jobs,
                        transaction.Query("SELECT job FROM leases GROUP BY job HAVING count(*) <= "
                                          "max(helpers_wanted) ORDER BY count(*)"));
  return FirstCells(jobs);
}

absl::StatusOr<std::optional<Lease>> ClaimHelp(Transaction& transaction, const std::string& lease,
                                               const std::string& job) {
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> jobs, JobsWantingHelp(transaction));
  if (std::ranges::count(jobs, job) == 0) return std::nullopt;
  return Grant(transaction, lease, job, /*is_owner=*/false);
}

absl::StatusOr<bool> Renew(Transaction& transaction, const Lease& lease) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows held,
      transaction.Query("UPDATE leases SET beats = beats + 1 WHERE id = ?1 RETURNING 1",
                        {lease.id}));
  return !held.empty();
}

absl::Status GiveUp(Transaction& transaction, const Lease& lease) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows held,
      transaction.Query("DELETE FROM leases WHERE id = ?1 RETURNING 1", {lease.id}));
  if (held.empty() || !lease.is_owner) return absl::OkStatus();
  v1::Job job = lease.stored.job;
  job.set_attempts(job.attempts() - 1);
  return UpdateJob(transaction, v1::JOB_STATE_QUEUED, job);
}

absl::StatusOr<std::vector<StoredJob>> RecoverJobs(Transaction& transaction) {
  FITD_ASSIGN_OR_RETURN(const SqlRows ids,
                        transaction.Query(kFindOwnerless, {int64_t{v1::JOB_STATE_RUNNING}}));
  std::vector<StoredJob> recovered;
  for (const std::string& id : FirstCells(ids)) {
    FITD_ASSIGN_OR_RETURN(StoredJob stored, FindJob(transaction, id));
    const bool retry = stored.job.attempts() < kMaxAttempts;
    if (!retry) {
      *stored.job.mutable_error() = ToMessage(
          Error(reason::kJobCrashed, "the server died during each of {} attempts", kMaxAttempts));
    }
    FITD_RETURN_IF_ERROR(
        UpdateJob(transaction, retry ? v1::JOB_STATE_QUEUED : v1::JOB_STATE_FAILED, stored.job));
    recovered.push_back(std::move(stored));
  }
  return recovered;
}

absl::StatusOr<std::vector<StoredJob>> LeaseWatch::Check(Catalog& catalog) {
  const std::map<std::string, Sighting> earlier = std::exchange(sightings_, {});
  FITD_ASSIGN_OR_RETURN(const SqlRows leases, catalog.Query("SELECT id, beats FROM leases"));
  std::vector<SqlRow> lapsed;
  for (const SqlRow& lease : leases) {
    const auto seen = earlier.find(lease[0].text);
    const bool is_unchanged = seen != earlier.end() && seen->second.beats == lease[1].integer;
    const int unchanged = is_unchanged ? seen->second.unchanged + 1 : 0;
    sightings_[lease[0].text] = {lease[1].integer, unchanged};
    if (unchanged >= kChecksUntilLapse) lapsed.push_back(lease);
  }
  FITD_ASSIGN_OR_RETURN(const SqlRows ownerless,
                        catalog.Query(kFindOwnerless, {int64_t{v1::JOB_STATE_RUNNING}}));
  if (lapsed.empty() && ownerless.empty()) return std::vector<StoredJob>();
  return catalog.TransactToFree(
      [&](Transaction& transaction) -> absl::StatusOr<std::vector<StoredJob>> {
        for (const SqlRow& lease : lapsed) {
          FITD_RETURN_IF_ERROR(transaction.Run("DELETE FROM leases WHERE id = ?1 AND beats = ?2",
                                               {lease[0].text, lease[1].integer}));
        }
        return RecoverJobs(transaction);
      });
}

}  // namespace fitd
