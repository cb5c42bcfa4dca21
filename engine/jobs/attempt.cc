#include "engine/jobs/attempt.h"

#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include "engine/base/ticker.h"
#include "engine/jobs/job_process.h"
#include "engine/jobs/piece_records.h"
#include "engine/pipeline/messages.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {
namespace {

constexpr auto kReportRetryInterval = std::chrono::seconds(1);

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

class Attempt {
 public:
  Attempt(Registry& registry, JobBoard& board, const JobLimits& limits, const Lease& lease)
      : registry_(registry),
        catalog_(*registry.store.catalog),
        board_(board),
        limits_(limits),
        lease_(lease),
        id_(lease.stored.job.id()) {}

  bool Run() {
    spdlog::info("job {} {}", id_, lease_.is_owner ? "started" : "gets help from here");
    std::jthread renewer;
    if (catalog_.is_shared())
      renewer = Every(LeaseWatch::kRenewalInterval, [this] { RenewLease(); });
    absl::StatusOr<Ending> result = Execute();
    if (!result.ok()) process_.reset();
    const bool was_stopped = !result.ok() && board_.ShouldStop(lease_.id);
    if (was_stopped || !lease_.is_owner) {
      // If this fails, the lease lapses all the same.
      catalog_.Transact([&](Transaction& transaction) { return GiveUp(transaction, lease_); })
          .IgnoreError();
      if (lease_.is_owner) spdlog::info("job {} stopped here", id_);
      return !was_stopped;
    }
    Ending ending = result.ok() ? *std::move(result) : Failure(result.status());
    for (absl::Status saved = Finish(ending); !saved.ok() && !board_.closed();
         saved = Finish(ending)) {
      spdlog::error("cannot record the end of job {}: {}", id_, MessageOf(saved));
      // Dropping the model may make room for the news that it could not be stored.
      if (!absl::IsUnavailable(saved)) ending = Failure(saved);
      Pause();
    }
    return true;
  }

 private:
  void Pause() const {
    const auto until = JobBoard::Clock::now() + kReportRetryInterval;
    while (JobBoard::Clock::now() < until && !board_.closed())
      board_.Wait(board_.revision(), until);
  }

  // An outage is not the job's fault, so it waits.
  template <typename Step>
  std::invoke_result_t<Step> Patiently(Step step) const {
    for (bool is_first = true;; is_first = false) {
      auto result = step();
      if (!absl::IsUnavailable(result.status()) || board_.ShouldStop(lease_.id)) return result;
      if (is_first) spdlog::warn("job {} waits: {}", id_, MessageOf(result.status()));
      Pause();
    }
  }

  void RenewLease() const {
    const absl::StatusOr<bool> held =
        catalog_.Transact([&](Transaction& transaction) -> absl::StatusOr<bool> {
          FITD_ASSIGN_OR_RETURN(const bool renewed, Renew(transaction, lease_));
          if (!renewed || !lease_.is_owner) return renewed;
          v1::Job job = lease_.stored.job;
          board_.FillProgress(job);
          FITD_RETURN_IF_ERROR(SaveJob(transaction, job));
          return true;
        });
    if (!held.value_or(true)) board_.AskToStop(lease_.id);
  }

  void ServeTrades(const File& socket) const {
    while (true) {
      const absl::StatusOr<Offer> offer = ReceiveOffer(socket);
      if (!offer.ok()) return;
      const auto deal = Patiently([&] { return Trade(catalog_, lease_, *offer); });
      if (deal.ok() && !deal->has_value()) return board_.AskToStop(lease_.id);
      if (!deal.ok())
        spdlog::error("job {} cannot share its work: {}", id_, MessageOf(deal.status()));
      if (!deal.ok() || !Send(socket, **deal).ok()) break;
    }
    shutdown(socket.descriptor(), SHUT_RDWR);
  }

  // The job gets a copy, so the version may be deleted while it runs.
  absl::StatusOr<std::string> ReadParent() const {
    v1::TrainRequest request;
    if (lease_.stored.job.kind() != v1::JOB_KIND_TRAIN ||
        !request.ParseFromString(lease_.stored.request) || request.parent().empty())
      return "";
    FITD_ASSIGN_OR_RETURN(const auto file, registry_.versions.Export(request.parent()));
    return std::string(file->bytes());
  }

  absl::StatusOr<v1::Job> AwaitProcess() const {
    std::jthread trader;
    if (catalog_.is_shared()) trader = std::jthread([this] { ServeTrades(process_->trades()); });
    const absl::Cleanup hang_up = [this] { shutdown(process_->trades().descriptor(), SHUT_RDWR); };
    return process_->Await([&](const v1::Job* progress) {
      if (progress != nullptr) board_.PostProgress(lease_.id, *progress);
      return !board_.ShouldStop(lease_.id);
    });
  }

  absl::StatusOr<Ending> Execute() {
    const StoredJob& stored = lease_.stored;
    BlobStore& blobs = *registry_.store.blobs;
    FITD_ASSIGN_OR_RETURN(const DatasetFiles dataset,
                          Patiently([&] { return registry_.datasets.Locate(stored.dataset); }));
    FITD_ASSIGN_OR_RETURN(std::string parent, Patiently([&] { return ReadParent(); }));
    FITD_ASSIGN_OR_RETURN(const Draft draft, blobs.NewDraft());
    const JobPart part = !catalog_.is_shared() ? JobPart::kAlone
                         : lease_.is_owner     ? JobPart::kOwner
                                               : JobPart::kHelper;
    FITD_ASSIGN_OR_RETURN(process_, JobProcess::Start({stored.job.kind(), stored.request, dataset,
                                                       limits_, std::move(parent), part},
                                                      draft.file()));
    Ending ending;
    FITD_ASSIGN_OR_RETURN(ending.report, AwaitProcess());
    if (ending.report.has_model_version() && lease_.is_owner) {
      FITD_ASSIGN_OR_RETURN(ending.model_file, Patiently([&] { return blobs.Publish(draft); }));
    }
    return ending;
  }

  // The version and the job's success are one transaction, so a job yields one version or none.
  absl::Status Finish(const Ending& ending) const {
    v1::Job job = lease_.stored.job;
    FITD_RETURN_IF_ERROR(catalog_.Transact([&](Transaction& transaction) {
      FITD_ASSIGN_OR_RETURN(const bool held, Renew(transaction, lease_));
      if (!held) return absl::OkStatus();
      job.MergeFrom(ending.report);
      if (job.has_model_version()) {
        v1::ModelVersion& record = *job.mutable_model_version();
        record.mutable_provenance()->set_job_id(id_);
        record.set_actor(job.actor());
        FITD_RETURN_IF_ERROR(AddVersion(transaction, job.model(), ending.model_file, record));
      }
      return UpdateJob(transaction,
                       job.has_error() ? v1::JOB_STATE_FAILED : v1::JOB_STATE_SUCCEEDED, job);
    }));
    board_.AnnounceChange();
    if (job.has_model_version()) {
      registry_.models.Refresh(job.model());
      spdlog::info("job {} stored {}", id_,
                   VersionName(job.model(), job.model_version().version()));
    } else if (job.has_error()) {
      spdlog::warn("job {} failed: {}", id_, job.error().message());
    } else {
      spdlog::info("job {} {}", id_, job.has_cross_validation() ? "succeeded" : "stopped here");
    }
    return absl::OkStatus();
  }

  Registry& registry_;
  Catalog& catalog_;
  JobBoard& board_;
  const JobLimits& limits_;
  const Lease& lease_;
  const std::string& id_;
  // Reaped last: the result need not wait while the system takes the child's memory back.
  std::unique_ptr<JobProcess> process_;
};

}  // namespace

bool RunAttempt(Registry& registry, JobBoard& board, const JobLimits& limits, const Lease& lease) {
  return Attempt(registry, board, limits, lease).Run();
}

}  // namespace fitd
