#include "engine/jobs/worker.h"

#include <spdlog/spdlog.h>

#include "engine/base/ticker.h"
#include "engine/jobs/attempt.h"
#include "engine/store/digest.h"

namespace fitd {
namespace {

constexpr auto kIdleInterval = std::chrono::minutes(1);
// How often a worker looks for what other processes have queued.
constexpr auto kLookInterval = std::chrono::milliseconds(100);
constexpr auto kRetryInterval = std::chrono::seconds(1);

}  // namespace

void Workers::Start(int count) {
  // A full disk must not keep the server from starting. Claim() tries again, and says why.
  RecoverOnce().IgnoreError();
  if (catalog_.is_shared()) {
    threads_.push_back(Every(LeaseWatch::kInterval, [this, watch = LeaseWatch()]() mutable {
      NoteRecovered(watch.Check(catalog_).value_or(std::vector<StoredJob>()));
    }));
  }
  for (int i = 0; i < count; ++i) threads_.emplace_back([this] { WorkThroughQueue(); });
}

absl::Status Workers::RecoverOnce() {
  if (has_recovered_) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(
      const auto recovered,
      catalog_.TransactToFree(
          [&](Transaction& transaction) -> absl::StatusOr<std::vector<StoredJob>> {
            // Where this is the only process, their holders are dead.
            if (!catalog_.is_shared()) FITD_RETURN_IF_ERROR(transaction.Run("DELETE FROM leases"));
            return RecoverJobs(transaction);
          }));
  has_recovered_ = true;
  NoteRecovered(recovered);
  return absl::OkStatus();
}

void Workers::NoteRecovered(const std::vector<StoredJob>& jobs) {
  for (const StoredJob& stored : jobs) {
    const bool has_failed = HasEnded(stored.job);
    spdlog::warn("job {} was interrupted and {}", stored.job.id(),
                 has_failed ? "has failed" : "will run again");
    if (has_failed) registry_.datasets.Release(stored.dataset);
  }
}

void Workers::WorkThroughQueue() {
  bool has_failed = false;
  for (uint64_t revision = tracker_.revision(); !tracker_.closed();
       revision = tracker_.revision()) {
    const absl::StatusOr<std::optional<Lease>> claimed = Claim();
    tracker_.PostQueueWait(claimed.status());
    if (!std::exchange(has_failed, !claimed.ok()) && has_failed) {
      spdlog::error("cannot start a job: {}", MessageOf(claimed.status()));
    }
    if (has_failed || !claimed->has_value()) {
      tracker_.Wait(revision,
                    JobStatusTracker::Clock::now() + (has_failed             ? kRetryInterval
                                                      : catalog_.is_shared() ? kLookInterval
                                                                             : kIdleInterval));
      continue;
    }
    const Lease& lease = **claimed;
    tracker_.AnnounceChange();
    if (RunAttempt(registry_, tracker_, limits_, quotas_, lease, spare_) && !lease.is_owner) {
      const std::lock_guard lock(claiming_);
      helped_.insert(lease.stored.job.id());
    }
    tracker_.Leave(lease.id);
    tracker_.AnnounceChange();
    if (lease.is_owner) registry_.datasets.Release(lease.stored.dataset);
    if (!tracker_.closed()) spare_.Refill();
  }
}

absl::StatusOr<std::optional<Lease>> Workers::Claim() {
  const std::lock_guard lock(claiming_);
  const std::string lease = RandomId();
  absl::StatusOr<std::optional<Lease>> claimed = ClaimAs(lease);
  if (!claimed.ok()) tracker_.Leave(lease);
  return claimed;
}

absl::StatusOr<std::optional<Lease>> Workers::ClaimAs(const std::string& lease) {
  FITD_RETURN_IF_ERROR(RecoverOnce());
  std::optional<NextJob> queued;
  std::vector<std::string> wanting_help;
  FITD_RETURN_IF_ERROR(catalog_.Read([&](Transaction& transaction) {
    FITD_ASSIGN_OR_RETURN(queued, FindNextJob(transaction, quotas_));
    FITD_ASSIGN_OR_RETURN(wanting_help, JobsWantingHelp(transaction));
    return absl::OkStatus();
  }));
  std::erase_if(helped_,
                [&](const std::string& job) { return std::ranges::count(wanting_help, job) == 0; });
  std::erase_if(wanting_help, [&](const std::string& job) { return helped_.contains(job); });

  const auto now = JobStatusTracker::Clock::now();
  const auto since = std::exchange(deferring_since_, std::nullopt).value_or(now);
  if (!queued && (wanting_help.empty() || tracker_.is_busy())) return std::nullopt;
  if (catalog_.is_shared() && tracker_.is_busy() && now < since + 3 * kLookInterval) {
    deferring_since_ = since;
    return std::nullopt;
  }
  return catalog_.Transact([&](Transaction& transaction) {
    auto claimed = queued ? ClaimJob(transaction, lease, quotas_)
                          : ClaimHelp(transaction, lease, wanting_help[0]);
    // Before anyone can see it running, so that no cancellation goes unheard.
    if (claimed.ok() && claimed->has_value()) tracker_.Enter(lease, (*claimed)->stored.job.id());
    return claimed;
  });
}

}  // namespace fitd
