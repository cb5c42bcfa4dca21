#include "engine/jobs/job_queue.h"

#include <spdlog/spdlog.h>

#include "engine/base/ticker.h"
#include "engine/evaluation/train.h"
#include "engine/jobs/job_retention.h"
#include "engine/jobs/ranks/launched_machines.h"
#include "engine/jobs/retraining.h"
#include "engine/jobs/worker.h"
#include "engine/registry/records.h"
#include "engine/registry/version_search.h"
#include "engine/store/digest.h"
#include "engine/training/spec/resolved_spec.h"
#include "engine/training/warm_start.h"
#include "engine/wire/messages.h"
#include "engine/wire/profile.h"

#include <absl/cleanup/cleanup.h>

namespace fitd {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;

// A retry may wait for another time.
template <typename Request>
std::string HashOf(Request request) {
  request.clear_wait();
  return Sha256(SerializeInOrder(request));
}

// `rest` is the part of `request` that the job's process needs.
template <typename Request>
StoredJob NewJob(v1::JobKind kind, const Request& request, Request rest, const std::string& actor) {
  *rest.mutable_spec() = request.spec();
  StoredJob stored{.request = rest.SerializeAsString(), .dataset = request.data().dataset()};
  if (!request.request_id().empty()) stored.request_hash = HashOf(request);
  stored.job.set_id(RandomId());
  stored.job.set_kind(kind);
  stored.job.set_actor(actor);
  stored.job.set_state(v1::JOB_STATE_QUEUED);
  stored.job.set_request_id(request.request_id());
  *stored.job.mutable_create_time() = Now();
  return stored;
}

absl::StatusOr<v1::Job> InsertOnce(Transaction& transaction, const StoredJob& stored,
                                   const JobQuotas& quotas) {
  FITD_ASSIGN_OR_RETURN(const auto earlier, FindRequest(transaction, stored));
  if (earlier) return *earlier;
  FITD_RETURN_IF_ERROR(CheckQueueRoom(transaction, stored.job.actor(), quotas));
  // It may just have been deleted.
  FITD_RETURN_IF_ERROR(FindDataset(transaction, stored.dataset).status());
  FITD_RETURN_IF_ERROR(InsertJob(transaction, stored));
  return stored.job;
}

}  // namespace

JobQueue::JobQueue(Registry& registry, const JobQuotas& quotas)
    : registry_(registry), quotas_(quotas) {}

JobQueue::~JobQueue() { Stop(); }

void JobQueue::Start(int workers, const JobLimits& limits, std::chrono::seconds retention) {
  auto tidy = [this, retention, has_failed = false]() mutable {
    const absl::Status status = TidyEndedJobs(*registry_.store.catalog, retention);
    if (!std::exchange(has_failed, !status.ok()) && has_failed)
      spdlog::warn("cannot erase or delete ended jobs: {}", MessageOf(status));
  };
  tidy();
  registry_.datasets.ReleaseExpired();
  housekeepers_.push_back(Every(std::chrono::seconds(1), tidy));
  housekeepers_.push_back(Every(std::chrono::minutes(1), [this] {
    registry_.datasets.ReleaseExpired();
    if (const absl::Status swept = registry_.store.blobs->Sweep(); !swept.ok())
      spdlog::warn("cannot sweep the blobs: {}", MessageOf(swept));
  }));
  if (workers == 0) return;
  workers_ = std::make_unique<Workers>(registry_, tracker_, limits, quotas_);
  workers_->Start(workers);
}

void JobQueue::Stop() {
  tracker_.Close();
  workers_.reset();
  housekeepers_.clear();
}

absl::StatusOr<v1::Job> JobQueue::Submit(const v1::TrainRequest& request,
                                         const std::string& actor) {
  return SubmitTraining(request, actor, nullptr);
}

absl::StatusOr<v1::RetrainResponse> JobQueue::Retrain(const v1::RetrainRequest& request,
                                                      const std::string& actor) {
  FITD_ASSIGN_OR_RETURN(const v1::Dataset dataset, registry_.datasets.FindOrAdd(request.data()));
  const absl::Cleanup release = [&] { registry_.datasets.Release(dataset.name()); };
  FITD_ASSIGN_OR_RETURN(v1::ModelVersion source, registry_.versions.Get(request.model()));
  FITD_ASSIGN_OR_RETURN(const RetrainingPlan plan, PlanRetraining(request, source, dataset));
  v1::RetrainResponse response;
  if (source.provenance().data_hash() == dataset.data_hash()) {
    *response.mutable_up_to_date() = std::move(source);
  } else {
    FITD_ASSIGN_OR_RETURN(*response.mutable_job(),
                          SubmitTraining(plan.request, actor, &plan.retraining));
  }
  return response;
}

absl::StatusOr<v1::Job> JobQueue::SubmitTraining(const v1::TrainRequest& request,
                                                 const std::string& actor,
                                                 const v1::Retraining* retraining) {
  v1::TrainRequest rest;
  *rest.mutable_tags() = request.tags();
  rest.set_note(request.note());
  rest.set_machines(request.machines());
  if (request.machines() > 0) FITD_RETURN_IF_ERROR(CheckForMachines(request));
  std::optional<double> holdout;
  if (request.has_holdout_fraction()) {
    holdout = request.holdout_fraction();
    rest.set_holdout_fraction(*holdout);
  }
  // An alias or "the newest" may mean another version by the time that the job runs.
  absl::StatusOr<v1::ModelVersion> parent = v1::ModelVersion();
  if (!request.parent().empty()) parent = registry_.versions.Get(request.parent());
  if (parent.ok() && parent->has_spec())
    rest.set_parent(VersionName(parent->name(), parent->version()));
  StoredJob stored = NewJob(v1::JOB_KIND_TRAIN, request, rest, actor);
  stored.job.set_model(request.model());
  if (retraining != nullptr) {
    *stored.job.mutable_retraining() = *retraining;
    stored.request_hash = request.request_id();
    FITD_RETURN_IF_ERROR(registry_.store.catalog->Transact(
        [&](Transaction& transaction) { return ForgetFruitlessRequest(transaction, stored); }));
  }
  absl::Status verdict = CheckName(request.model(), "model");
  verdict.Update(CheckTraining(request.spec(), holdout));
  verdict.Update(CheckTags(request.tags(), request.note()));
  verdict.Update(parent.status());
  return Enqueue(std::move(stored), request.data(), verdict, [&](std::span<const Field> columns) {
    return (request.parent().empty() ? ResolveSpec(request.spec(), columns)
                                     : ResolveWarmStart(request.spec(), *parent, columns))
        .status();
  });
}

absl::StatusOr<v1::Job> JobQueue::Submit(const v1::CrossValidateRequest& request,
                                         const std::string& actor) {
  v1::CrossValidateRequest rest;
  rest.set_predictions(request.predictions());
  return Enqueue(NewJob(v1::JOB_KIND_CROSS_VALIDATE, request, rest, actor), request.data(),
                 CheckCrossValidation(request.spec()), [&](std::span<const Field> columns) {
                   return ResolveSpec(request.spec(), columns).status();
                 });
}

// `verdict` is that of the checks particular to the job's kind.
absl::StatusOr<v1::Job> JobQueue::Enqueue(StoredJob stored, const v1::Data& data,
                                          const absl::Status& verdict, SpecCheck check) {
  absl::StatusOr<v1::Job> job = verdict.ok() ? Accept(stored, data, check) : verdict;
  tracker_.AnnounceChange();
  // A temporary dataset is deleted now, unless a job holds it.
  registry_.datasets.Release(stored.dataset);
  return job;
}

absl::StatusOr<v1::Job> JobQueue::Accept(StoredJob& stored, const v1::Data& data, SpecCheck check) {
  if (stored.job.request_id().size() > kMaxRequestIdBytes) {
    return Error(reason::kInvalidRequest, "a request_id may have at most {} bytes",
                 kMaxRequestIdBytes);
  }
  // Asked first, since the first job may have taken its temporary dataset with it.
  Catalog& catalog = *registry_.store.catalog;
  FITD_ASSIGN_OR_RETURN(const auto earlier, catalog.Read([&](Transaction& transaction) {
    return FindRequest(transaction, stored);
  }));
  if (earlier) return *earlier;

  FITD_ASSIGN_OR_RETURN(const v1::Dataset dataset, registry_.datasets.FindOrAdd(data));
  stored.dataset = ReferenceTo(dataset);
  if (!IsTemporaryDataset(dataset.name())) {
    stored.job.set_dataset(dataset.name());
    stored.job.set_dataset_version(dataset.version());
  }
  std::vector<Field> columns;
  for (const v1::ColumnProfile& column : dataset.columns()) columns.push_back(FieldOf(column));
  FITD_RETURN_IF_ERROR(check(columns));
  return catalog.Transact(
      [&](Transaction& transaction) { return InsertOnce(transaction, stored, quotas_); });
}

absl::StatusOr<v1::Job> JobQueue::Get(const std::string& id) const {
  FITD_ASSIGN_OR_RETURN(StoredJob stored,
                        registry_.store.catalog->Read(
                            [&](Transaction& transaction) { return FindJob(transaction, id); }));
  // The worker may not have told the cache yet, and whoever sees the job may use its version at
  // once.
  if (stored.job.has_model_version()) registry_.models.Refresh(stored.job.model());
  FillProgress(stored.job);
  return std::move(stored.job);
}

absl::StatusOr<v1::ListJobsResponse> JobQueue::List(const v1::ListJobsRequest& request) const {
  FITD_ASSIGN_OR_RETURN(v1::ListJobsResponse page,
                        registry_.store.catalog->Read([&](Transaction& transaction) {
                          return ListJobs(transaction, request);
                        }));
  for (v1::Job& job : *page.mutable_jobs()) {
    FillProgress(job);
    job.clear_trials();
    job.clear_search();
  }
  return page;
}

// In a shared catalog the owner stores it, and the status tracker may know only of a helper's.
void JobQueue::FillProgress(v1::Job& job) const {
  if (!registry_.store.catalog->is_shared()) tracker_.FillProgress(job);
}

absl::StatusOr<v1::Job> JobQueue::Cancel(const std::string& id) {
  StoredJob stored;
  FITD_RETURN_IF_ERROR(registry_.store.catalog->TransactToFree([&](Transaction& transaction) {
    FITD_ASSIGN_OR_RETURN(stored, FindJob(transaction, id));
    if (HasEnded(stored.job)) return absl::OkStatus();
    return UpdateJob(transaction, v1::JOB_STATE_CANCELLED, stored.job);
  }));
  tracker_.AskToStop(id);
  tracker_.AnnounceChange();
  registry_.datasets.Release(stored.dataset);
  return std::move(stored.job);
}

absl::Status JobQueue::Delete(const std::string& id) {
  return registry_.store.catalog->TransactToFree([&](Transaction& transaction) {
    FITD_ASSIGN_OR_RETURN(const StoredJob stored, FindJob(transaction, id));
    if (HasEnded(stored.job)) return DeleteJob(transaction, id);
    return Error(reason::kInUse, "the job {} has not ended; wait for it, or cancel it", id);
  });
}

absl::StatusOr<std::map<v1::JobState, int64_t>> JobQueue::CountByState() const {
  FITD_ASSIGN_OR_RETURN(const SqlRows rows, registry_.store.catalog->Query(
                                                "SELECT state, count(*) FROM jobs GROUP BY state"));
  std::map<v1::JobState, int64_t> counts;
  for (const SqlRow& row : rows) counts[static_cast<v1::JobState>(row[0].integer)] = row[1].integer;
  return counts;
}

absl::StatusOr<std::map<std::string, int64_t>> JobQueue::CountFailures(
    int64_t since_seconds) const {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      registry_.store.catalog->Query(
          "SELECT summary FROM jobs WHERE state = ?1 AND end_seconds >= ?2 ORDER BY position DESC "
          "LIMIT 1000",
          {int64_t{v1::JOB_STATE_FAILED}, since_seconds}));
  std::map<std::string, int64_t> counts;
  for (const SqlRow& row : rows) {
    v1::Job job;
    FITD_RETURN_IF_ERROR(ParseRecord(row[0], job));
    ++counts[job.model()];
  }
  return counts;
}

absl::StatusOr<v1::Job> JobQueue::Follow(const std::string& id,
                                         JobStatusTracker::Clock::time_point deadline,
                                         absl::FunctionRef<bool(const v1::Job&)> go_on) const {
  using namespace std::chrono_literals;
  const auto start = JobStatusTracker::Clock::now();
  FITD_ASSIGN_OR_RETURN(v1::Job job, Get(id));
  for (;;) {
    const uint64_t revision = tracker_.revision();
    // The job goes on through an outage, so the wait does too.
    absl::StatusOr<v1::Job> latest = HasEnded(job) ? job : Get(id);
    if (!absl::IsUnavailable(latest.status())) {
      FITD_ASSIGN_OR_RETURN(job, std::move(latest));
    }
    const auto now = JobStatusTracker::Clock::now();
    if (HasEnded(job) || now >= deadline || tracker_.closed() || !go_on(job)) return job;
    const JobStatusTracker::Clock::duration pause =
        registry_.store.catalog->is_shared()
            ? std::clamp<JobStatusTracker::Clock::duration>((now - start) / 8, 20ms, 200ms)
            : 1s;
    tracker_.Wait(revision, std::min(deadline, now + pause));
  }
}

}  // namespace fitd
