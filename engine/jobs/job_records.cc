#include "engine/jobs/job_records.h"

#include <google/protobuf/util/time_util.h>

#include "engine/base/wording.h"
#include "engine/registry/datasets.h"
#include "engine/registry/job_erasure.h"
#include "engine/registry/records.h"
#include "engine/registry/reference.h"
#include "engine/store/digest.h"
#include "engine/wire/messages.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {
namespace {

constexpr Reason kRequestIdReused{absl::StatusCode::kAlreadyExists, "REQUEST_ID_REUSED"};

std::string RequestKey(const v1::Job& job) {
  return Sha256(fmt::format("{}:{}{}", job.actor().size(), job.actor(), job.request_id()));
}

template <typename Request>
std::string SpecBytes(const std::string& stored_request) {
  Request request;
  return request.ParseFromString(stored_request) ? SerializeInOrder(request.spec()) : "";
}

bool IsSameRequest(const StoredJob& earlier, const StoredJob& asked) {
  if (earlier.job.kind() != asked.job.kind()) return false;
  if (!earlier.request_hash.empty()) return earlier.request_hash == asked.request_hash;
  // A job from before the column request_hash: this much is known of its request.
  const auto spec = asked.job.kind() == v1::JOB_KIND_TRAIN ? SpecBytes<v1::TrainRequest>
                                                           : SpecBytes<v1::CrossValidateRequest>;
  return earlier.job.model() == asked.job.model() &&
         earlier.job.dataset() == (IsTemporaryDataset(asked.dataset) ? "" : asked.dataset) &&
         spec(earlier.request) == spec(asked.request);
}

}  // namespace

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
                                                   const StoredJob& asked) {
  const std::string& id = asked.job.request_id();
  if (id.empty()) return std::nullopt;
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query(
          "SELECT record, request, request_hash FROM jobs WHERE request_id IN (?1, ?2)",
          {RequestKey(asked.job), id}));
  for (const SqlRow& row : rows) {
    StoredJob earlier{.request = row[1].text, .request_hash = row[2].text};
    FITD_RETURN_IF_ERROR(ParseRecord(row[0], earlier.job));
    if (earlier.job.actor() != asked.job.actor() || earlier.job.request_id() != id) continue;
    if (IsSameRequest(earlier, asked)) return std::move(earlier.job);
    return Error(kRequestIdReused,
                 "the request_id {} started the job {} with a different request; give each request "
                 "an id of its own",
                 Quote(id), earlier.job.id());
  }
  return std::nullopt;
}

absl::Status ForgetFruitlessRequest(Transaction& transaction, const StoredJob& asked) {
  FITD_ASSIGN_OR_RETURN(const std::optional<v1::Job> job, FindRequest(transaction, asked));
  if (!job || !HasEnded(*job) || (job->has_model_version() && !job->erased()))
    return absl::OkStatus();
  return transaction.Run("UPDATE jobs SET request_id = NULL WHERE id = ?1", {job->id()});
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
  const std::string key = RequestKey(job);
  SqlParameter request_id;
  if (!job.request_id().empty()) request_id = std::string_view(key);
  return transaction.Run(
      "INSERT INTO jobs (position, id, request_id, state, dataset, request, summary, record, "
      "request_hash, actor) VALUES "
      "((SELECT coalesce(max(position), 0) + 1 FROM jobs), ?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7, ?8)",
      {job.id(), request_id, int64_t{job.state()}, stored.dataset, SqlBytes{stored.request},
       SqlBytes{job.SerializeAsString()}, stored.request_hash, job.actor()});
}

absl::Status UpdateJob(Transaction& transaction, v1::JobState state, v1::Job& job) {
  job.set_state(state);
  if (state == v1::JOB_STATE_RUNNING) {
    *job.mutable_start_time() = Now();
    FITD_RETURN_IF_ERROR(transaction.Run(
        "UPDATE jobs SET start_milliseconds = ?2 WHERE id = ?1",
        {job.id(), google::protobuf::util::TimeUtil::TimestampToMilliseconds(job.start_time())}));
  }
  if (state == v1::JOB_STATE_QUEUED) job.clear_progress();
  if (state == v1::JOB_STATE_SUCCEEDED) job.set_progress(1);
  if (state != v1::JOB_STATE_RUNNING) {
    job.clear_stage();
    job.clear_trials();
    job.clear_search();
    FITD_RETURN_IF_ERROR(transaction.Run("DELETE FROM leases WHERE job = ?1", {job.id()}));
  }
  if (HasEnded(job)) {
    FITD_RETURN_IF_ERROR(transaction.Run("DELETE FROM pieces WHERE job = ?1", {job.id()}));
    *job.mutable_end_time() = Now();
    FITD_RETURN_IF_ERROR(NoteEnd(transaction, job.id(), SourceOf(job)));
  }
  return SaveJob(transaction, job);
}

absl::Status SaveJob(Transaction& transaction, const v1::Job& job) {
  return transaction.Run(
      "UPDATE jobs SET state = ?2, summary = ?3, record = ?4 WHERE id = ?1",
      {job.id(), int64_t{job.state()}, SqlBytes{SummaryOf(job).SerializeAsString()},
       SqlBytes{job.SerializeAsString()}});
}

absl::Status DeleteJob(Transaction& transaction, const std::string& id) {
  return transaction.Run("DELETE FROM jobs WHERE id = ?1", {id});
}

std::string SourceOf(const v1::Job& job) {
  if (job.has_model_version())
    return VersionName(job.model_version().name(), job.model_version().version());
  if (!job.dataset().empty()) return DatasetSource(job.dataset(), job.dataset_version());
  return job.has_cross_validation() ? "" : "~" + job.id();
}

absl::Status NoteEnd(Transaction& transaction, const std::string& id, const std::string& source) {
  return transaction.Run(
      "UPDATE jobs SET dataset = NULL, end_seconds = ?2, source = nullif(?3, '') WHERE id = ?1",
      {id, Now().seconds(), source});
}

}  // namespace fitd
