#include "engine/base/wording.h"
#include "server/api/handlers.h"

namespace fitd::api {
namespace {

// Proxies cut a stream that stays quiet.
constexpr auto kHeartbeat = std::chrono::seconds(5);

absl::StatusOr<v1::Job> VisibleJob(Call& call, const std::string& id) {
  FITD_ASSIGN_OR_RETURN(v1::Job job, call.backend().jobs.Get(id));
  if (call.MaySee(job)) return job;
  return Error(reason::kNotAllowed, "the job {} lies outside the token's prefix", Quote(id));
}

template <typename Request>
absl::StatusOr<v1::Job> Await(ApiCall& call, const v1::Job& job, const Request& request) {
  using Clock = JobStatusTracker::Clock;
  using std::chrono::nanoseconds;
  using std::chrono::seconds;
  constexpr int64_t kYearSeconds = int64_t{365} * 24 * 3600;
  call.set_result(job.id());
  const nanoseconds wait = seconds(std::clamp<int64_t>(request.wait().seconds(), 0, kYearSeconds)) +
                           nanoseconds(request.wait().nanos());
  // Answer before the call's own deadline, or the caller would never learn the job's id.
  const nanoseconds left = (call.deadline().time - Deadline::Clock::now()) / 10 * 9;
  return call.backend().jobs.Follow(job.id(), Clock::now() + std::min(wait, left),
                                    [&](const v1::Job&) { return !call.deadline().HasPassed(); });
}

template <typename Request>
absl::StatusOr<v1::Job> SubmitAndWait(ApiCall& call, const Request& request) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.data()));
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  FITD_ASSIGN_OR_RETURN(const v1::Job job, call.backend().jobs.Submit(request, call.actor()));
  return Await(call, job, request);
}

}  // namespace

absl::Status Retrain(ApiCall& call, const v1::RetrainRequest& request,
                     v1::RetrainResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  FITD_RETURN_IF_ERROR(call.Authorize(request.data()));
  if (request.promote_if_better() && call.role() < Role::kAdmin)
    return Error(reason::kNotAllowed,
                 "`promote_if_better` moves an alias, which needs the role admin");
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  FITD_ASSIGN_OR_RETURN(response, call.backend().jobs.Retrain(request, call.actor()));
  if (!response.has_job()) return absl::OkStatus();
  return Put(Await(call, response.job(), request), response.mutable_job());
}

absl::Status Train(ApiCall& call, const v1::TrainRequest& request, v1::TrainResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  if (!request.parent().empty()) FITD_RETURN_IF_ERROR(call.Authorize(request.parent()));
  return Put(SubmitAndWait(call, request), response.mutable_job());
}

absl::Status CrossValidate(ApiCall& call, const v1::CrossValidateRequest& request,
                           v1::CrossValidateResponse& response) {
  return Put(SubmitAndWait(call, request), response.mutable_job());
}

absl::Status GetJob(ApiCall& call, const v1::GetJobRequest& request, v1::GetJobResponse& response) {
  return Put(VisibleJob(call, request.id()), response.mutable_job());
}

absl::Status ListJobs(ApiCall& call, const v1::ListJobsRequest& request,
                      v1::ListJobsResponse& response) {
  FITD_ASSIGN_OR_RETURN(response, call.backend().jobs.List(request));
  auto& jobs = *response.mutable_jobs();
  jobs.erase(std::remove_if(jobs.begin(), jobs.end(),
                            [&](const v1::Job& job) { return !call.MaySee(job); }),
             jobs.end());
  return absl::OkStatus();
}

absl::Status WatchJob(ApiCall& call, const v1::WatchJobRequest& request,
                      v1::WatchJobResponse& response) {
  using Clock = JobStatusTracker::Clock;
  FITD_RETURN_IF_ERROR(VisibleJob(call, request.id()).status());
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  Clock::time_point next_heartbeat;
  absl::Status written;
  const auto send_news = [&](const v1::Job& job) {
    const v1::Job& sent = response.job();
    if (job.state() == sent.state() && job.progress() == sent.progress() &&
        job.stage() == sent.stage() && job.trials_size() == sent.trials_size() &&
        Clock::now() < next_heartbeat)
      return !call.deadline().HasPassed();
    next_heartbeat = Clock::now() + kHeartbeat;
    *response.mutable_job() = job;
    written.Update(call.Write(response));
    return written.ok();
  };
  // A watch can be resumed, so it may lose its permit at any time.
  FITD_ASSIGN_OR_RETURN(const v1::Job job, call.permit().Idly([&] {
    return call.backend().jobs.Follow(request.id(), Clock::time_point::max(), send_news);
  }));
  if (!written.ok() || !send_news(job)) return ApiCall::CallerGone();
  if (HasEnded(job)) return absl::OkStatus();
  return Error(reason::kShuttingDown, "fitd is stopping; the job resumes when it starts again");
}

absl::Status CancelJob(ApiCall& call, const v1::CancelJobRequest& request,
                       v1::CancelJobResponse& response) {
  FITD_RETURN_IF_ERROR(VisibleJob(call, request.id()).status());
  call.set_result(request.id());
  return Put(call.backend().jobs.Cancel(request.id()), response.mutable_job());
}

absl::Status DeleteJob(ApiCall& call, const v1::DeleteJobRequest& request,
                       v1::DeleteJobResponse& /*response*/) {
  FITD_RETURN_IF_ERROR(VisibleJob(call, request.id()).status());
  call.set_result(request.id());
  return call.backend().jobs.Delete(request.id());
}

}  // namespace fitd::api
