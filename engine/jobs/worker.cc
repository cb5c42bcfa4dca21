#include "engine/jobs/worker.h"

#include <spdlog/spdlog.h>

#include "engine/base/ticker.h"
#include "engine/jobs/attempt.h"
#include "engine/store/digest.h"

namespace fitd {
namespace {

constexpr auto kHousekeepingInterval = std::chrono::minutes(1);
// How often a worker looks for what other processes have queued.
constexpr auto kLookInterval = std::chrono::milliseconds(100);
constexpr auto kRetryInterval = std::chrono::seconds(1);

}  // namespace

absl::Status Workers::Start(int count) {
  const bool is_shared = catalog_.is_shared();
  FITD_ASSIGN_OR_RETURN(
      const auto recovered,
      catalog_.Transact([&](Transaction& transaction) -> absl::StatusOr<std::vector<StoredJob>> {
        // Where this is the only process, their holders are dead.
        if (!is_shared) FITD_RETURN_IF_ERROR(transaction.Run("DELETE FROM leases"));
        return RecoverJobs(transaction);
      }));
  NoteRecovered(recovered);
  registry_.datasets.ReleaseExpired();
  threads_.push_back(Every(kHousekeepingInterval, [this] { KeepHouse(); }));
  if (is_shared) {
    threads_.push_back(Every(LeaseWatch::kInterval, [this, watch = LeaseWatch()]() mutable {
      NoteRecovered(watch.Check(catalog_).value_or(std::vector<StoredJob>()));
    }));
  }
  for (int i = 0; i < count; ++i) threads_.emplace_back([this] { WorkThroughQueue(); });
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

void Workers::KeepHouse() {
  registry_.datasets.ReleaseExpired();
  if (const absl::Status swept = registry_.store.blobs->Sweep(); !swept.ok()) {
    spdlog::warn("cannot sweep the blobs: {}", MessageOf(swept));
  }
}

void Workers::WorkThroughQueue() {
  bool has_failed = false;
  for (uint64_t revision = board_.revision(); !board_.closed(); revision = board_.revision()) {
    const absl::StatusOr<std::optional<Lease>> claimed = Claim();
    if (!std::exchange(has_failed, !claimed.ok()) && has_failed) {
      spdlog::error("cannot start a job: {}", MessageOf(claimed.status()));
    }
    if (has_failed || !claimed->has_value()) {
      board_.Wait(revision,
                  JobBoard::Clock::now() + (has_failed             ? kRetryInterval
                                            : catalog_.is_shared() ? kLookInterval
                                                                   : kHousekeepingInterval));
      continue;
    }
    const Lease& lease = **claimed;
    board_.AnnounceChange();
    if (RunAttempt(registry_, board_, limits_, lease) && !lease.is_owner) {
      const std::lock_guard lock(claiming_);
      helped_.insert(lease.stored.job.id());
    }
    board_.Leave(lease.id);
    board_.AnnounceChange();
    if (lease.is_owner) registry_.datasets.Release(lease.stored.dataset);
  }
}

absl::StatusOr<std::optional<Lease>> Workers::Claim() {
  const std::lock_guard lock(claiming_);
  const std::string lease = RandomId();
  absl::StatusOr<std::optional<Lease>> claimed = ClaimAs(lease);
  if (!claimed.ok()) board_.Leave(lease);
  return claimed;
}

absl::StatusOr<std::optional<Lease>> Workers::ClaimAs(const std::string& lease) {
  std::vector<std::string> queued;
  std::vector<std::string> wanting_help;
  FITD_RETURN_IF_ERROR(catalog_.Read([&](Transaction& transaction) {
    FITD_ASSIGN_OR_RETURN(queued, JobsInState(transaction, v1::JOB_STATE_QUEUED, 1));
    FITD_ASSIGN_OR_RETURN(wanting_help, JobsWantingHelp(transaction));
    return absl::OkStatus();
  }));
  std::erase_if(helped_,
                [&](const std::string& job) { return std::ranges::count(wanting_help, job) == 0; });
  std::erase_if(wanting_help, [&](const std::string& job) { return helped_.contains(job); });

  const auto now = JobBoard::Clock::now();
  const auto since = std::exchange(deferring_since_, std::nullopt).value_or(now);
  if (queued.empty() && (wanting_help.empty() || board_.is_busy())) return std::nullopt;
  if (catalog_.is_shared() && board_.is_busy() && now < since + 3 * kLookInterval) {
    deferring_since_ = since;
    return std::nullopt;
  }
  return catalog_.Transact([&](Transaction& transaction) {
    auto claimed = queued.empty() ? ClaimHelp(transaction, lease, wanting_help[0])
                                  : ClaimJob(transaction, lease);
    // Before anyone can see it running, so that no cancellation goes unheard.
    if (claimed.ok() && claimed->has_value()) board_.Enter(lease, (*claimed)->stored.job.id());
    return claimed;
  });
}

}  // namespace fitd
