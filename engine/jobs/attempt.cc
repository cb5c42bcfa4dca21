#include "engine/jobs/attempt.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include "engine/base/ticker.h"
#include "engine/base/wording.h"
#include "engine/jobs/task_records.h"
#include "engine/wire/messages.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {
namespace {

constexpr auto kReportRetryInterval = std::chrono::seconds(1);
// A job that is over its caller's share is preempted once another has waited for this long, and for
// a tenth of the time that would be lost.
constexpr auto kLeastWaitToDisplace = std::chrono::seconds(2);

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

absl::Status DeleteScratchObjects(const ObjectAddress& address, const std::string& prefix) {
  FITD_ASSIGN_OR_RETURN(const auto objects, OpenObjectStore(address.location, address.s3));
  FITD_ASSIGN_OR_RETURN(const auto names, objects->List(prefix.substr(0, prefix.find('/') + 1)));
  for (const std::string& name : names) {
    if (name.starts_with(prefix)) FITD_RETURN_IF_ERROR(objects->Delete(name));
  }
  return absl::OkStatus();
}

class Attempt {
 public:
  Attempt(Registry& registry, JobStatusTracker& tracker, const JobLimits& limits,
          const JobQuotas& quotas, const Lease& lease, SpareProcess& spare)
      : registry_(registry),
        catalog_(*registry.store.catalog),
        tracker_(tracker),
        limits_(limits),
        quotas_(quotas),
        lease_(lease),
        spare_(spare),
        id_(lease.stored.job.id()) {}

  bool Run() {
    spdlog::info("job {} {}", id_, lease_.is_owner ? "started" : "gets help from this worker");
    std::jthread renewer;
    if (catalog_.is_shared())
      renewer = Every(LeaseWatch::kRenewalInterval, [this] { RenewLease(); });
    std::jthread yielder;
    if (lease_.is_owner && !lease_.stored.job.actor().empty())
      yielder = Every(kReportRetryInterval, [this] { YieldIfOverShare(); });
    absl::StatusOr<Ending> result = Patiently([this] { return Execute(); });
    yielder = {};
    const bool was_stopped = !result.ok() && tracker_.ShouldStop(lease_.id);
    if (was_stopped || !lease_.is_owner) {
      GiveBackLease();
      return !was_stopped;
    }
    Ending ending = result.ok() ? *std::move(result) : Failure(result.status());
    for (bool is_first = true;; is_first = false) {
      const absl::Status saved = Finish(ending);
      if (saved.ok() || tracker_.closed()) return true;
      NoteWait(saved, is_first);
      // Dropping the model may make room for the news that it could not be stored.
      if (!absl::IsUnavailable(saved) && !ending.report.has_error()) {
        ending = Failure(saved);
      } else {
        Pause();
      }
    }
  }

 private:
  void Pause() const {
    const auto until = JobStatusTracker::Clock::now() + kReportRetryInterval;
    while (JobStatusTracker::Clock::now() < until && !tracker_.closed())
      tracker_.Wait(tracker_.revision(), until);
  }

  void NoteWait(const absl::Status& cause, bool is_first) const {
    if (is_first) spdlog::warn("job {} waits: {}", id_, MessageOf(cause));
    tracker_.PostWait(lease_.id, cause);
  }

  // An outage, or a lack of descriptors or processes, is not the job's fault, so it waits.
  template <typename Step>
  std::invoke_result_t<Step> Patiently(Step step) const {
    for (bool is_first = true;; is_first = false) {
      auto result = step();
      if (!absl::IsUnavailable(result.status()) || tracker_.ShouldStop(lease_.id)) return result;
      NoteWait(result.status(), is_first);
      Pause();
    }
  }

  // In a shared catalog, a lease that cannot be given back lapses. Elsewhere nothing would end it.
  void GiveBackLease() const {
    const auto give_up = [&](Transaction& transaction) { return GiveUp(transaction, lease_); };
    while (!catalog_.TransactToFree(give_up).ok() && !catalog_.is_shared() && !tracker_.closed())
      Pause();
    if (lease_.is_owner) spdlog::info("job {} stopped here", id_);
  }

  void YieldIfOverShare() {
    const auto now = JobStatusTracker::Clock::now();
    const absl::StatusOr<bool> is_over = catalog_.Read(
        [&](Transaction& transaction) { return IsOverFairShare(transaction, id_, quotas_); });
    if (!is_over.value_or(false)) within_share_time_ = now;
    const JobStatusTracker::Clock::duration waited = now - within_share_time_;
    if (waited <= kLeastWaitToDisplace || waited < (now - start_time_) / 10) return;
    spdlog::info("job {} is preempted by another caller's job, and will run again", id_);
    tracker_.AskToStop(lease_.id);
  }

  void RenewLease() const {
    const absl::StatusOr<bool> held =
        catalog_.Transact([&](Transaction& transaction) -> absl::StatusOr<bool> {
          FITD_ASSIGN_OR_RETURN(const bool renewed, Renew(transaction, lease_));
          if (!renewed || !lease_.is_owner) return renewed;
          v1::Job job = lease_.stored.job;
          tracker_.FillProgress(job);
          FITD_RETURN_IF_ERROR(SaveJob(transaction, job));
          return true;
        });
    if (!held.value_or(true)) tracker_.AskToStop(lease_.id);
  }

  void ServeTrades(const File& socket) const {
    while (true) {
      const absl::StatusOr<WorkRequest> request = ReceiveWorkRequest(socket);
      if (!request.ok()) return;
      const auto assignment =
          Patiently([&] { return AssignTasks(catalog_, lease_, *request, quotas_); });
      if (assignment.ok() && !assignment->has_value()) return tracker_.AskToStop(lease_.id);
      if (!assignment.ok())
        spdlog::error("job {} cannot distribute its tasks: {}", id_,
                      MessageOf(assignment.status()));
      if (!assignment.ok() || !Send(socket, **assignment).ok()) break;
    }
    shutdown(socket.descriptor(), SHUT_RDWR);
  }

  // The job gets a copy, so the version may be deleted while it runs.
  absl::StatusOr<std::string> ReadEarlierModel() const {
    const v1::Job& job = lease_.stored.job;
    v1::TrainRequest request;
    if (job.kind() != v1::JOB_KIND_TRAIN || !request.ParseFromString(lease_.stored.request))
      return "";
    const std::string& name = job.has_retraining() ? job.retraining().source() : request.parent();
    if (name.empty()) return "";
    FITD_ASSIGN_OR_RETURN(const auto file, registry_.versions.Export(name));
    return std::string(file->bytes());
  }

  absl::StatusOr<v1::Job> AwaitProcess() const {
    std::jthread trader;
    if (catalog_.is_shared()) trader = std::jthread([this] { ServeTrades(process_->trades()); });
    const absl::Cleanup hang_up = [this] { shutdown(process_->trades().descriptor(), SHUT_RDWR); };
    return process_->Await([&](const v1::Job* progress) {
      if (progress != nullptr) tracker_.PostProgress(lease_.id, *progress);
      return !tracker_.ShouldStop(lease_.id);
    });
  }

  absl::StatusOr<Ending> Execute() {
    const StoredJob& stored = lease_.stored;
    BlobStore& blobs = *registry_.store.blobs;
    absl::Cleanup end_process = [this] { process_.reset(); };
    FITD_ASSIGN_OR_RETURN(const DatasetFiles dataset, registry_.datasets.Locate(stored.dataset));
    FITD_ASSIGN_OR_RETURN(std::string earlier, ReadEarlierModel());
    FITD_ASSIGN_OR_RETURN(const TempBlob temp_blob, blobs.NewTempBlob());
    const JobPart part = !catalog_.is_shared() ? JobPart::kAlone
                         : lease_.is_owner     ? JobPart::kOwner
                                               : JobPart::kHelper;
    const std::string scratch = blobs.NewScratchObject();
    // The process deletes them itself, unless it is killed.
    absl::Cleanup delete_scratch = [&] {
      process_.reset();
      if (!limits_.mpi.hosts.empty()) DeleteScratchObjects(limits_.objects, scratch).IgnoreError();
    };
    FITD_ASSIGN_OR_RETURN(process_, spare_.Take());
    FITD_RETURN_IF_ERROR(process_->Begin(
        {stored.job.kind(), stored.request, dataset, limits_, std::move(earlier), part,
         stored.job.retraining(), stored.job.attempts(), scratch, temp_blob.file().path()}));
    Ending ending;
    FITD_ASSIGN_OR_RETURN(ending.report, AwaitProcess());
    std::move(delete_scratch).Cancel();
    if (const v1::Error& error = ending.report.error();
        error.reason() == reason::kOutOfResources.name)
      return MakeError(reason::kOutOfResources, error.message());
    if (ending.report.has_model_version() && lease_.is_owner) {
      FITD_ASSIGN_OR_RETURN(ending.model_file, Patiently([&] { return blobs.Publish(temp_blob); }));
    }
    std::move(end_process).Cancel();
    return ending;
  }

  // The version, any promotion and the job's success are one transaction, so each happens once or
  // not at all.
  absl::Status Finish(const Ending& ending) const {
    v1::Job job;
    FITD_RETURN_IF_ERROR(catalog_.TransactToFree([&](Transaction& transaction) {
      job = lease_.stored.job;
      FITD_ASSIGN_OR_RETURN(const bool held, Renew(transaction, lease_));
      if (!held) return absl::OkStatus();
      if (ending.report.error().reason() == reason::kMachineFailed.name &&
          job.attempts() < kMaxAttempts)
        return UpdateJob(transaction, v1::JOB_STATE_QUEUED, job);
      job.MergeFrom(ending.report);
      if (job.has_model_version()) {
        v1::ModelVersion& record = *job.mutable_model_version();
        record.mutable_provenance()->set_job_id(id_);
        record.set_actor(job.actor());
        FITD_RETURN_IF_ERROR(AddVersion(transaction, job.model(), ending.model_file, record));
        if (job.has_retraining())
          FITD_RETURN_IF_ERROR(PromoteRetrained(transaction, record, *job.mutable_retraining()));
      }
      return UpdateJob(transaction,
                       job.has_error() ? v1::JOB_STATE_FAILED : v1::JOB_STATE_SUCCEEDED, job);
    }));
    // The old version serves until the new one is loaded.
    if (job.retraining().promoted()) {
      registry_.models.CatchUp(job.model()).IgnoreError();
      spdlog::info("job {} moved {}@{}", id_, job.model(), job.retraining().alias());
    }
    tracker_.AnnounceChange();
    if (job.has_model_version()) {
      registry_.models.Refresh(job.model());
      spdlog::info("job {} stored {} with the model id {}", id_,
                   VersionName(job.model(), job.model_version().version()),
                   job.model_version().model_id());
    } else if (job.state() == v1::JOB_STATE_QUEUED) {
      spdlog::warn("job {} will run again: {}", id_, ending.report.error().message());
    } else if (job.has_error()) {
      spdlog::warn("job {} failed: {}", id_, WithoutValues(job.error().message()));
    } else {
      spdlog::info("job {} {}", id_, job.has_cross_validation() ? "succeeded" : "stopped here");
    }
    return absl::OkStatus();
  }

  Registry& registry_;
  Catalog& catalog_;
  JobStatusTracker& tracker_;
  const JobLimits& limits_;
  const JobQuotas& quotas_;
  const Lease& lease_;
  SpareProcess& spare_;
  const std::string& id_;
  const JobStatusTracker::Clock::time_point start_time_ = JobStatusTracker::Clock::now();
  JobStatusTracker::Clock::time_point within_share_time_ = start_time_;
  // Reaped last: the result need not wait while the system takes the child's memory back.
  std::unique_ptr<JobProcess> process_;
};

}  // namespace

bool RunAttempt(Registry& registry, JobStatusTracker& tracker, const JobLimits& limits,
                const JobQuotas& quotas, const Lease& lease, SpareProcess& spare) {
  return Attempt(registry, tracker, limits, quotas, lease, spare).Run();
}

}  // namespace fitd
