#include "engine/jobs/fair_share.h"

#include "engine/base/wording.h"
#include "engine/store/reasons.h"

namespace fitd {
namespace {

constexpr int64_t kQueuedState = v1::JOB_STATE_QUEUED;
constexpr int64_t kRunningState = v1::JOB_STATE_RUNNING;

}  // namespace

absl::Status CheckQueueRoom(Transaction& transaction, const std::string& actor,
                            const JobQuotas& quotas) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows counts,
      transaction.Query("SELECT count(*), count(CASE WHEN actor = ?2 THEN 1 END) FROM jobs WHERE "
                        "state = ?1",
                        {kQueuedState, actor}));
  const int64_t all = counts[0][0].integer;
  const int64_t own = counts[0][1].integer;
  if (all >= quotas.queued)
    return Error(reason::kOverloaded, "{} jobs are waiting already; try again later", all);
  const int64_t quota =
      quotas.queued_per_caller > 0 ? quotas.queued_per_caller : quotas.queued - all;
  if (actor.empty() || own < quota) return absl::OkStatus();
  return Error(reason::kOverloaded,
               "{} has {} waiting already, which is its share of the queue; try again later",
               Quote(actor), Count(own, "job"));
}

absl::StatusOr<std::optional<NextJob>> FindNextJob(Transaction& transaction,
                                                   const JobQuotas& quotas) {
  FITD_ASSIGN_OR_RETURN(const SqlRows rows,
                        transaction.Query(R"(
      SELECT (SELECT id FROM jobs WHERE position = oldest), running FROM (
        SELECT actor, min(position) AS oldest,
          (SELECT count(*) FROM leases JOIN jobs AS other ON other.id = leases.job
           WHERE is_owner = 1 AND other.actor = queued.actor) AS running,
          (SELECT max(start_milliseconds) FROM jobs AS other
           WHERE other.actor = queued.actor) AS last_turn
        FROM jobs AS queued WHERE state = ?1 GROUP BY actor) AS callers
      WHERE ?2 = 0 OR actor = '' OR running < ?2 ORDER BY running, last_turn, oldest LIMIT 1)",
                                          {kQueuedState, quotas.running_per_caller}));
  if (rows.empty()) return std::nullopt;
  return NextJob{rows[0][0].text, rows[0][1].integer};
}

absl::StatusOr<bool> IsOverFairShare(Transaction& transaction, const std::string& job,
                                     const JobQuotas& quotas) {
  FITD_ASSIGN_OR_RETURN(const std::optional<NextJob> next, FindNextJob(transaction, quotas));
  if (!next) return false;
  FITD_ASSIGN_OR_RETURN(const SqlRows latest, transaction.Query(R"(
      SELECT id, count(*) OVER (PARTITION BY actor) AS running FROM jobs WHERE state = ?1
      ORDER BY running DESC, start_milliseconds DESC, position DESC LIMIT 1)",
                                                                {kRunningState}));
  return !latest.empty() && latest[0][0].text == job && latest[0][1].integer >= next->running + 2;
}

}  // namespace fitd
