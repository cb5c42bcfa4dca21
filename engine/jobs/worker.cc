#include "engine/jobs/worker.h"

#include <spdlog/spdlog.h>

#include "engine/jobs/job_process.h"
#include "engine/jobs/job_records.h"
#include "engine/pipeline/messages.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {
namespace {

constexpr int kMaxAttempts = 3;
constexpr auto kHousekeepingInterval = std::chrono::minutes(1);
constexpr auto kCatalogRetryInterval = std::chrono::seconds(1);

// A job's end, before the catalog knows of it.
struct Ending {
  v1::Job report;  // Only its result is set.
  Blob model_file;
};

Ending Failure(const absl::Status& status) {
  Ending ending;
  *ending.report.mutable_error() = ToMessage(status);
  return ending;
}

class Worker {
 public:
  Worker(Registry& registry, JobBoard& board, const JobLimits& limits)
      : registry_(registry), board_(board), limits_(limits) {}

  void Run() {
    auto housekeeping = JobBoard::Clock::now();
    for (uint64_t revision = board_.revision(); !board_.closed(); revision = board_.revision()) {
      if (JobBoard::Clock::now() >= housekeeping) {
        registry_.datasets.ReleaseExpired();
        housekeeping = JobBoard::Clock::now() + kHousekeepingInterval;
      }
      const absl::StatusOr<std::optional<StoredJob>> claimed = Claim();
      if (!claimed.ok()) {
        spdlog::error("cannot start a job: {}", MessageOf(claimed.status()));
        board_.Wait(revision, JobBoard::Clock::now() + kCatalogRetryInterval);
      } else if (claimed->has_value()) {
        RunJob(**claimed);
      } else {
        board_.Wait(revision, housekeeping);
      }
    }
  }

 private:
  absl::StatusOr<std::optional<StoredJob>> Claim() {
    std::optional<StoredJob> claimed;
    const absl::Status status = registry_.store.catalog->Transact([&](Transaction& transaction) {
      FITD_ASSIGN_OR_RETURN(const auto ids, JobsInState(transaction, v1::JOB_STATE_QUEUED, 1));
      if (ids.empty()) return absl::OkStatus();
      FITD_ASSIGN_OR_RETURN(claimed, FindJob(transaction, ids[0]));
      // Before anyone can see it running, so that no cancellation goes unheard.
      board_.Enter(ids[0]);
      claimed->job.set_attempts(claimed->job.attempts() + 1);
      return UpdateJob(transaction, v1::JOB_STATE_RUNNING, claimed->job);
    });
    if (status.ok()) return claimed;
    if (claimed) board_.Leave(claimed->job.id());
    return status;
  }

  void RunJob(const StoredJob& stored) {
    const std::string& id = stored.job.id();
    board_.AnnounceChange();
    spdlog::info("job {} started", id);
    // Reaped last: the result need not wait while the system takes the child's memory back.
    std::unique_ptr<JobProcess> process;
    absl::StatusOr<Ending> result = Execute(stored, process);
    if (!result.ok()) process.reset();

    if (!result.ok() && board_.closed()) {
      // If this fails, the next start requeues it all the same.
      Requeue(id).IgnoreError();
    } else {
      Ending ending = result.ok() ? *std::move(result) : Failure(result.status());
      for (absl::Status saved = Finish(id, ending); !saved.ok() && !board_.closed();
           saved = Finish(id, ending)) {
        spdlog::error("cannot record the end of job {}: {}", id, MessageOf(saved));
        // Dropping the model may make room for the news that it could not be stored.
        ending = Failure(saved);
        board_.Wait(board_.revision(), JobBoard::Clock::now() + kCatalogRetryInterval);
      }
    }
    board_.Leave(id);
    board_.AnnounceChange();
    registry_.datasets.Release(stored.dataset);
  }

  // The job gets a copy, so the version may be deleted while it runs.
  absl::StatusOr<std::string> ReadParent(const StoredJob& stored) const {
    v1::TrainRequest request;
    if (stored.job.kind() != v1::JOB_KIND_TRAIN || !request.ParseFromString(stored.request) ||
        request.parent().empty())
      return "";
    FITD_ASSIGN_OR_RETURN(const auto file, registry_.versions.Export(request.parent()));
    return std::string(file->bytes());
  }

  absl::StatusOr<Ending> Execute(const StoredJob& stored, std::unique_ptr<JobProcess>& process) {
    const std::string& id = stored.job.id();
    FITD_ASSIGN_OR_RETURN(DatasetFiles dataset, registry_.datasets.Locate(stored.dataset));
    FITD_ASSIGN_OR_RETURN(Draft draft, registry_.store.blobs->NewDraft());
    FITD_ASSIGN_OR_RETURN(std::string parent, ReadParent(stored));
    FITD_ASSIGN_OR_RETURN(
        process, JobProcess::Start({stored.job.kind(), stored.request, std::move(dataset), limits_,
                                    std::move(parent)},
                                   draft.file()));
    Ending ending;
    FITD_ASSIGN_OR_RETURN(ending.report, process->Await([&](const v1::Job* progress) {
      if (progress != nullptr) board_.PostProgress(id, *progress);
      return !board_.ShouldStop(id);
    }));
    if (ending.report.has_model_version()) {
      FITD_ASSIGN_OR_RETURN(ending.model_file, registry_.store.blobs->Publish(std::move(draft)));
    }
    return ending;
  }

  // The version and the job's success are one transaction, so a job yields one version or none.
  absl::Status Finish(const std::string& id, const Ending& ending) {
    v1::Job job;
    FITD_RETURN_IF_ERROR(registry_.store.catalog->Transact([&](Transaction& transaction) {
      FITD_ASSIGN_OR_RETURN(StoredJob stored, FindJob(transaction, id));
      job = std::move(stored.job);
      if (HasEnded(job)) return absl::OkStatus();
      job.MergeFrom(ending.report);
      if (job.has_model_version()) {
        v1::ModelVersion& record = *job.mutable_model_version();
        record.mutable_provenance()->set_job_id(id);
        record.set_actor(job.actor());
        FITD_RETURN_IF_ERROR(AddVersion(transaction, job.model(), ending.model_file, record));
      }
      return UpdateJob(transaction,
                       job.has_error() ? v1::JOB_STATE_FAILED : v1::JOB_STATE_SUCCEEDED, job);
    }));
    if (job.has_model_version()) {
      registry_.models.Refresh(job.model());
      spdlog::info("job {} stored {}", id, VersionName(job.model(), job.model_version().version()));
    } else if (job.has_error()) {
      spdlog::warn("job {} failed: {}", id, job.error().message());
    } else {
      spdlog::info("job {} {}", id, job.has_cross_validation() ? "succeeded" : "was cancelled");
    }
    return absl::OkStatus();
  }

  // A clean stop is not the job's fault, so the attempt does not count.
  absl::Status Requeue(const std::string& id) {
    return registry_.store.catalog->Transact([&](Transaction& transaction) {
      FITD_ASSIGN_OR_RETURN(StoredJob stored, FindJob(transaction, id));
      if (HasEnded(stored.job)) return absl::OkStatus();
      stored.job.set_attempts(stored.job.attempts() - 1);
      return UpdateJob(transaction, v1::JOB_STATE_QUEUED, stored.job);
    });
  }

  Registry& registry_;
  JobBoard& board_;
  const JobLimits limits_;
};

}  // namespace

absl::Status RecoverJobs(Registry& registry) {
  std::vector<std::string> released;
  FITD_RETURN_IF_ERROR(registry.store.catalog->Transact([&](Transaction& transaction) {
    FITD_ASSIGN_OR_RETURN(const auto ids,
                          JobsInState(transaction, v1::JOB_STATE_RUNNING, INT64_MAX));
    for (const std::string& id : ids) {
      FITD_ASSIGN_OR_RETURN(StoredJob stored, FindJob(transaction, id));
      const bool retry = stored.job.attempts() < kMaxAttempts;
      if (!retry) {
        *stored.job.mutable_error() = ToMessage(
            Error(reason::kJobCrashed, "the server died during each of {} attempts", kMaxAttempts));
        released.push_back(stored.dataset);
      }
      spdlog::warn("job {} was interrupted and {}", id, retry ? "will run again" : "has failed");
      FITD_RETURN_IF_ERROR(
          UpdateJob(transaction, retry ? v1::JOB_STATE_QUEUED : v1::JOB_STATE_FAILED, stored.job));
    }
    return absl::OkStatus();
  }));
  for (const std::string& dataset : released) registry.datasets.Release(dataset);
  return absl::OkStatus();
}

void WorkThroughQueue(Registry& registry, JobBoard& board, const JobLimits& limits) {
  Worker(registry, board, limits).Run();
}

}  // namespace fitd
