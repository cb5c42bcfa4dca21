#include "engine/base/wording.h"
#include "fitd/v1/job_service.grpc.pb.h"
#include "server/grpc/rpc.h"
#include "server/grpc/services.h"

namespace fitd {
namespace {

using grpc::ServerContext;

// Proxies cut a stream that stays quiet.
constexpr auto kHeartbeat = std::chrono::seconds(5);

absl::StatusOr<v1::Job> VisibleJob(Rpc& rpc, const std::string& id) {
  FITD_ASSIGN_OR_RETURN(v1::Job job, rpc.backend().jobs.Get(id));
  if (rpc.MaySee(job)) return job;
  return Error(reason::kNotAllowed, "the job {} lies outside the token's prefix", Quote(id));
}

absl::Status Watch(Rpc& rpc, const ServerContext& context, const std::string& id,
                   grpc::ServerWriter<v1::WatchJobResponse>& writer) {
  v1::WatchJobResponse sent;
  JobStatusTracker::Clock::time_point next_heartbeat;
  const auto send_news = [&](const v1::Job& job) {
    if (job.state() == sent.job().state() && job.progress() == sent.job().progress() &&
        job.stage() == sent.job().stage() && JobStatusTracker::Clock::now() < next_heartbeat) {
      return !context.IsCancelled();
    }
    next_heartbeat = JobStatusTracker::Clock::now() + kHeartbeat;
    *sent.mutable_job() = job;
    return writer.Write(sent);
  };
  FITD_ASSIGN_OR_RETURN(
      const v1::Job job,
      rpc.backend().jobs.Follow(id, JobStatusTracker::Clock::time_point::max(), send_news));
  if (!send_news(job)) return Rpc::CallerGone();
  if (HasEnded(job)) return absl::OkStatus();
  return Error(reason::kShuttingDown, "fitd is stopping; the job resumes when it starts again");
}

class JobService final : public v1::JobService::Service {
 public:
  explicit JobService(Backend& backend) : backend_(backend) {}

  grpc::Status GetJob(ServerContext* context, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    Rpc rpc(backend_, context, "GetJob");
    return rpc.Respond(response->mutable_job(), [&] { return VisibleJob(rpc, request->id()); });
  }

  grpc::Status ListJobs(ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    Rpc rpc(backend_, context, "ListJobs");
    return rpc.Respond(response, [&]() -> absl::StatusOr<v1::ListJobsResponse> {
      FITD_ASSIGN_OR_RETURN(v1::ListJobsResponse page, backend_.jobs.List(*request));
      auto& jobs = *page.mutable_jobs();
      jobs.erase(std::remove_if(jobs.begin(), jobs.end(),
                                [&](const v1::Job& job) { return !rpc.MaySee(job); }),
                 jobs.end());
      return page;
    });
  }

  grpc::Status WatchJob(ServerContext* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::WatchJobResponse>* writer) override {
    Rpc rpc(backend_, context, "WatchJob");
    return rpc.Serve([&] {
      FITD_RETURN_IF_ERROR(VisibleJob(rpc, request->id()).status());
      FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
      // A watch can be resumed, so it may lose its permit at any time.
      return rpc.permit().Idly([&] { return Watch(rpc, *context, request->id(), *writer); });
    });
  }

  grpc::Status CancelJob(ServerContext* context, const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* response) override {
    Rpc rpc(backend_, context, "CancelJob");
    return rpc.Respond(response->mutable_job(), [&]() -> absl::StatusOr<v1::Job> {
      FITD_RETURN_IF_ERROR(VisibleJob(rpc, request->id()).status());
      rpc.set_result(request->id());
      return backend_.jobs.Cancel(request->id());
    });
  }

  grpc::Status DeleteJob(ServerContext* context, const v1::DeleteJobRequest* request,
                         v1::DeleteJobResponse*) override {
    Rpc rpc(backend_, context, "DeleteJob");
    return rpc.Serve([&] {
      FITD_RETURN_IF_ERROR(VisibleJob(rpc, request->id()).status());
      rpc.set_result(request->id());
      return backend_.jobs.Delete(request->id());
    });
  }

 private:
  Backend& backend_;
};

}  // namespace

GrpcService MakeJobService(Backend& backend) {
  return {v1::JobService::service_full_name(), std::make_shared<JobService>(backend)};
}

}  // namespace fitd
