#include "engine/jobs/job_retention.h"

#include "engine/jobs/job_records.h"
#include "engine/registry/job_erasure.h"
#include "engine/registry/records.h"
#include "fitd/v1/dataset_service.pb.h"

namespace fitd {
namespace {

// So long the error of a job on a temporary dataset keeps the cell that it quotes, for the caller
// that waits for it.
constexpr int64_t kQuotedSeconds = 5;

// Whether the version or dataset that an ended job tells of is still the same one.
absl::StatusOr<bool> HasItsSource(Transaction& transaction, const v1::Job& job) {
  const v1::ModelVersion& version = job.model_version();
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      job.has_model_version()
          ? transaction.Query("SELECT 1 FROM versions WHERE name = ?1 AND version = ?2",
                              {version.name(), version.version()})
          : transaction.Query("SELECT summary FROM datasets WHERE name = ?1 AND version = 1",
                              {job.dataset()}));
  if (rows.empty() || job.has_model_version()) return !rows.empty();
  v1::Dataset dataset;
  FITD_RETURN_IF_ERROR(ParseRecord(rows[0][0], dataset));
  return dataset.create_time().seconds() <= job.create_time().seconds();
}

// For a job that ended under an earlier schema. Its retention starts now, so that an upgrade
// deletes no job.
absl::Status AdoptEndedJob(Transaction& transaction, const std::string& id) {
  FITD_ASSIGN_OR_RETURN(const StoredJob stored, FindJob(transaction, id));
  FITD_ASSIGN_OR_RETURN(const bool has_source, HasItsSource(transaction, stored.job));
  if (has_source || SourceOf(stored.job).empty())
    return NoteEnd(transaction, id, SourceOf(stored.job));
  // By its id, since other jobs may have read a newer dataset of the same name.
  const std::string own = "~" + id;
  FITD_RETURN_IF_ERROR(NoteEnd(transaction, id, own));
  return EraseJobsOf(transaction, own);
}

// Runs `step` for the first cell of each row of the query, until that has none. It writes nothing
// if there is nothing to do.
absl::Status ForEachDue(Catalog& catalog, const std::string& query, int64_t parameter,
                        absl::FunctionRef<absl::Status(Transaction&, const std::string&)> step) {
  const std::string page = query + " LIMIT 100";
  for (;;) {
    FITD_ASSIGN_OR_RETURN(const SqlRows any, catalog.Query(page, {parameter}));
    if (any.empty()) return absl::OkStatus();
    FITD_RETURN_IF_ERROR(catalog.TransactToFree([&](Transaction& transaction) {
      FITD_ASSIGN_OR_RETURN(const SqlRows due, transaction.Query(page, {parameter}));
      for (const SqlRow& row : due) FITD_RETURN_IF_ERROR(step(transaction, row[0].text));
      return absl::OkStatus();
    }));
  }
}

}  // namespace

absl::Status TidyEndedJobs(Catalog& catalog, std::chrono::seconds retention) {
  const int64_t now = Now().seconds();
  absl::Status status =
      ForEachDue(catalog, "SELECT id FROM jobs WHERE end_seconds IS NULL AND state > ?1",
                 v1::JOB_STATE_RUNNING, AdoptEndedJob);
  // The sum keeps the planner off the index of all ended jobs.
  status.Update(ForEachDue(catalog,
                           "SELECT source FROM jobs WHERE source >= '~' AND end_seconds + 0 < ?1",
                           now - kQuotedSeconds, EraseJobsOf));
  status.Update(ForEachDue(catalog, "SELECT id FROM jobs WHERE end_seconds < ?1",
                           now - retention.count(), DeleteJob));
  return status;
}

}  // namespace fitd
