#include "engine/jobs/job_queue.h"
#include "fitd/v1/job_service.grpc.pb.h"
#include "server/rpc.h"
#include "server/services.h"

namespace fitd {
namespace {

using grpc::ServerContext;

// Proxies cut a stream that stays quiet.
constexpr auto kHeartbeat = std::chrono::seconds(5);

class JobService final : public v1::JobService::Service {
 public:
  explicit JobService(JobQueue& jobs) : jobs_(jobs) {}

  grpc::Status GetJob(ServerContext*, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return Answer(response->mutable_job(), [&] { return jobs_.Get(request->id()); });
  }

  grpc::Status ListJobs(ServerContext*, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Answer(response, [&] { return jobs_.List(*request); });
  }

  grpc::Status WatchJob(ServerContext* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::WatchJobResponse>* writer) override {
    return Serve([&] {
      v1::WatchJobResponse sent;
      JobBoard::Clock::time_point next_heartbeat;
      const auto send_news = [&](const v1::Job& job) {
        if (job.state() == sent.job().state() && job.progress() == sent.job().progress() &&
            job.stage() == sent.job().stage() && JobBoard::Clock::now() < next_heartbeat) {
          return !context->IsCancelled();
        }
        next_heartbeat = JobBoard::Clock::now() + kHeartbeat;
        *sent.mutable_job() = job;
        return writer->Write(sent);
      };
      FITD_ASSIGN_OR_RETURN(
          const v1::Job job,
          jobs_.Follow(request->id(), JobBoard::Clock::time_point::max(), send_news));
      if (!send_news(job)) return CallerGone();
      if (HasEnded(job)) return absl::OkStatus();
      return Error(reason::kShuttingDown, "fitd is stopping; the job goes on when it starts again");
    });
  }

  grpc::Status CancelJob(ServerContext*, const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* response) override {
    return Answer(response->mutable_job(), [&] { return jobs_.Cancel(request->id()); });
  }

 private:
  JobQueue& jobs_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeJobService(JobQueue& jobs) {
  return std::make_unique<JobService>(jobs);
}

}  // namespace fitd
