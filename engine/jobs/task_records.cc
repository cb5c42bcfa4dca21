#include "engine/jobs/task_records.h"

#include <algorithm>

namespace fitd {
namespace {

constexpr int64_t kMaxResultsAtOnce = 256;

class TaskAssigner {
 public:
  TaskAssigner(Transaction& transaction, const Lease& lease, const WorkRequest& request,
               const JobQuotas& quotas)
      : transaction_(transaction),
        lease_(lease),
        job_(lease.stored.job.id()),
        request_(request),
        quotas_(quotas) {}

  // Waiting for others' results takes many work requests, which need not be writers.
  absl::StatusOr<std::optional<Assignment>> Look() {
    FITD_ASSIGN_OR_RETURN(const int64_t dealt, CountDealt());
    FITD_ASSIGN_OR_RETURN(const std::vector<int64_t> orphans, FindOrphans());
    FITD_ASSIGN_OR_RETURN(const bool is_needed_elsewhere, IsNeededElsewhere());
    if (dealt < request_.tasks || !orphans.empty() || is_needed_elsewhere) return std::nullopt;
    return WithResults({});
  }

  absl::StatusOr<std::optional<Assignment>> AssignTasks() {
    FITD_ASSIGN_OR_RETURN(
        const SqlRows held,
        transaction_.Query("UPDATE leases SET helpers_wanted = ?2 WHERE id = ?1 RETURNING 1",
                           {lease_.id, lease_.is_owner ? request_.tasks - 1 : 0}));
    if (held.empty()) return std::nullopt;
    for (size_t i = 0; i < request_.done.size(); ++i) {
      FITD_RETURN_IF_ERROR(transaction_.Run(
          "UPDATE pieces SET lease = NULL, result = ?4 WHERE job = ?1 AND round = "
          "?2 AND number = ?3",
          {job_, request_.stage, request_.done[i], SqlBytes{request_.results[i]}}));
    }
    FITD_ASSIGN_OR_RETURN(const bool is_needed_elsewhere, IsNeededElsewhere());
    if (is_needed_elsewhere) return std::nullopt;

    FITD_ASSIGN_OR_RETURN(std::vector<int64_t> to_do, FindOrphans());
    FITD_ASSIGN_OR_RETURN(int64_t next, CountDealt());
    FITD_ASSIGN_OR_RETURN(const int64_t share, FairShare(next));
    while (std::ssize(to_do) < share && next < request_.tasks) to_do.push_back(next++);
    to_do.resize(std::min<int64_t>(std::ssize(to_do), share));
    for (const int64_t task : to_do) {
      FITD_RETURN_IF_ERROR(
          transaction_.Run("INSERT INTO pieces (job, round, number, lease) VALUES (?1, ?2, ?3, ?4) "
                           "ON CONFLICT (job, "
                           "round, number) DO UPDATE SET lease = ?4",
                           {job_, request_.stage, task, lease_.id}));
    }
    return WithResults(std::move(to_do));
  }

 private:
  absl::StatusOr<bool> IsNeededElsewhere() {
    if (lease_.is_owner) return false;
    FITD_ASSIGN_OR_RETURN(const std::optional<NextJob> next, FindNextJob(transaction_, quotas_));
    return next.has_value();
  }

  // Tasks are assigned in order.
  absl::StatusOr<int64_t> CountDealt() {
    FITD_ASSIGN_OR_RETURN(
        const SqlRows last,
        transaction_.Query("SELECT max(number) + 1 FROM pieces WHERE job = ?1 AND round = ?2",
                           {job_, request_.stage}));
    return last[0][0].integer;
  }

  // Those whose worker has gone, or that were assigned to this one in a response that was lost.
  absl::StatusOr<std::vector<int64_t>> FindOrphans() {
    FITD_ASSIGN_OR_RETURN(
        const SqlRows rows,
        transaction_.Query(
            "SELECT number FROM pieces WHERE job = ?1 AND round = ?2 AND number >= ?3 AND "
            "result IS NULL AND coalesce(lease, ?4) = ?4 ORDER BY number",
            {job_, request_.stage, request_.accepted, lease_.id}));
    std::vector<int64_t> tasks;
    for (const SqlRow& row : rows) tasks.push_back(row[0].integer);
    return tasks;
  }

  // Concurrent tasks use a worker's threads best, but must leave some for the others. A job's very
  // first task goes alone, since they have had no time to come.
  absl::StatusOr<int64_t> FairShare(int64_t dealt) {
    if (request_.threads == 1) return 1;
    FITD_ASSIGN_OR_RETURN(
        const SqlRows any,
        transaction_.Query("SELECT 1 FROM pieces WHERE job = ?1 LIMIT 1", {job_}));
    FITD_ASSIGN_OR_RETURN(const SqlRows distributor,
                          transaction_.Query("SELECT count(*) FROM leases WHERE job = ?1", {job_}));
    if (any.empty()) return 1;
    return std::clamp<int64_t>((request_.tasks - dealt) / distributor[0][0].integer, 1,
                               std::min(request_.threads, request_.together));
  }

  absl::StatusOr<std::optional<Assignment>> WithResults(std::vector<int64_t> to_do) {
    FITD_ASSIGN_OR_RETURN(
        const SqlRows rows,
        transaction_.Query(
            "SELECT result FROM pieces WHERE job = ?1 AND round = ?2 AND number >= ?3 AND "
            "number < coalesce((SELECT min(number) FROM pieces WHERE job = ?1 AND round = ?2 AND "
            "number >= ?3 AND result IS NULL), ?4) ORDER BY number LIMIT ?5",
            {job_, request_.stage, request_.accepted, request_.tasks, kMaxResultsAtOnce}));
    return Assignment{std::move(to_do), FirstCells(rows)};
  }

  Transaction& transaction_;
  const Lease& lease_;
  const std::string& job_;
  const WorkRequest& request_;
  const JobQuotas& quotas_;
};

}  // namespace

absl::StatusOr<std::optional<Assignment>> AssignTasks(Catalog& catalog, const Lease& lease,
                                                      const WorkRequest& request,
                                                      const JobQuotas& quotas) {
  if (request.done.empty() && request.tasks > 0) {
    FITD_ASSIGN_OR_RETURN(std::optional<Assignment> assignment,
                          catalog.Read([&](Transaction& transaction) {
                            return TaskAssigner(transaction, lease, request, quotas).Look();
                          }));
    if (assignment) return assignment;
  }
  return catalog.Transact([&](Transaction& transaction) {
    return TaskAssigner(transaction, lease, request, quotas).AssignTasks();
  });
}

}  // namespace fitd
