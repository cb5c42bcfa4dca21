#include "engine/jobs/job_records.h"

#include "engine/base/wording.h"
#include "engine/registry/records.h"

namespace fitd {

bool HasEnded(const v1::Job& job) {
  return job.state() != v1::JOB_STATE_QUEUED && job.state() != v1::JOB_STATE_RUNNING;
}

absl::StatusOr<StoredJob> FindJob(Transaction& transaction, const std::string& id) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT record, request, dataset FROM jobs WHERE id = ?1", {id}));
  if (rows.empty()) return Error(reason::kJobNotFound, "there is no job {}", Quote(id));
  StoredJob stored{.request = rows[0][1].text, .dataset = rows[0][2].text};
  FITD_RETURN_IF_ERROR(ParseRecord(rows[0][0], stored.job));
  return stored;
}

absl::StatusOr<std::optional<v1::Job>> FindRequest(Transaction& transaction,
                                                   const std::string& request_id) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT record FROM jobs WHERE request_id = ?1", {request_id}));
  std::optional<v1::Job> job;
  if (!rows.empty()) FITD_RETURN_IF_ERROR(ParseRecord(rows[0][0], job.emplace()));
  return job;
}

absl::StatusOr<std::vector<std::string>> JobsInState(Transaction& transaction, v1::JobState state,
                                                     int64_t limit) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT id FROM jobs WHERE state = ?1 ORDER BY position LIMIT ?2",
                        {int64_t{state}, limit}));
  return FirstCells(rows);
}

absl::StatusOr<v1::ListJobsResponse> ListJobs(Transaction& transaction,
                                              const v1::ListJobsRequest& request) {
  FITD_ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  FITD_ASSIGN_OR_RETURN(const int64_t before, PagePosition(request.page_token(), INT64_MAX));
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT summary, CAST(position AS TEXT) AS token FROM jobs WHERE "
                        "position < ?1 ORDER BY position DESC LIMIT ?2",
                        {before, size + 1}));
  v1::ListJobsResponse page;
  FITD_RETURN_IF_ERROR(FillPage(rows, size, *page.mutable_jobs(), *page.mutable_next_page_token()));
  return page;
}

absl::Status InsertJob(Transaction& transaction, const StoredJob& stored) {
  const v1::Job& job = stored.job;
  SqlParameter request_id;
  if (!job.request_id().empty()) request_id = std::string_view(job.request_id());
  return transaction.Run(
      "INSERT INTO jobs (position, id, request_id, state, dataset, request, summary, record) "
      "VALUES "
      "((SELECT coalesce(max(position), 0) + 1 FROM jobs), ?1, ?2, ?3, ?4, ?5, ?6, ?6)",
      {job.id(), request_id, int64_t{job.state()}, stored.dataset, SqlBytes{stored.request},
       SqlBytes{job.SerializeAsString()}});
}

absl::Status UpdateJob(Transaction& transaction, v1::JobState state, v1::Job& job) {
  job.set_state(state);
  if (state == v1::JOB_STATE_RUNNING) *job.mutable_start_time() = Now();
  if (state == v1::JOB_STATE_QUEUED) job.clear_progress();
  if (state == v1::JOB_STATE_SUCCEEDED) job.set_progress(1);
  if (state != v1::JOB_STATE_RUNNING) {
    job.clear_stage();
    FITD_RETURN_IF_ERROR(transaction.Run("DELETE FROM leases WHERE job = ?1", {job.id()}));
  }
  if (HasEnded(job)) {
    FITD_RETURN_IF_ERROR(transaction.Run("DELETE FROM pieces WHERE job = ?1", {job.id()}));
    *job.mutable_end_time() = Now();
    FITD_RETURN_IF_ERROR(
        transaction.Run("UPDATE jobs SET dataset = NULL WHERE id = ?1", {job.id()}));
  }
  return SaveJob(transaction, job);
}

absl::Status SaveJob(Transaction& transaction, const v1::Job& job) {
  v1::Job summary = job;
  if (!summary.has_error()) summary.clear_result();
  return transaction.Run("UPDATE jobs SET state = ?2, summary = ?3, record = ?4 WHERE id = ?1",
                         {job.id(), int64_t{job.state()}, SqlBytes{summary.SerializeAsString()},
                          SqlBytes{job.SerializeAsString()}});
}

}  // namespace fitd
