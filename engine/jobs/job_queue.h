#pragma once

#include <memory>

#include "engine/jobs/fair_share.h"
#include "engine/jobs/job_records.h"
#include "engine/jobs/job_spec.h"
#include "engine/jobs/job_status_tracker.h"
#include "engine/registry/registry.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {

class Workers;

// The durable queue of training and cross-validation, with its workers. Thread-safe.
class JobQueue {
 public:
  explicit JobQueue(Registry& registry, const JobQuotas& quotas = {});
  ~JobQueue();

  // Picks up what an earlier run left, and from then on runs up to `workers` jobs at a time, which
  // may be none. A job is deleted when it has been over for `retention`.
  void Start(int workers, const JobLimits& limits,
             std::chrono::seconds retention = std::chrono::days(30));
  // Puts running jobs back in the queue, and ends all waiting.
  void Stop();

  // A job that is returned is on disk. What can be refused without reading the rows is refused
  // here.
  absl::StatusOr<v1::Job> Submit(const v1::TrainRequest& request, const std::string& actor = "");
  absl::StatusOr<v1::Job> Submit(const v1::CrossValidateRequest& request,
                                 const std::string& actor = "");

  absl::StatusOr<v1::RetrainResponse> Retrain(const v1::RetrainRequest& request,
                                              const std::string& actor = "");

  absl::StatusOr<v1::Job> Get(const std::string& id) const;
  absl::StatusOr<v1::ListJobsResponse> List(const v1::ListJobsRequest& request) const;
  absl::StatusOr<v1::Job> Cancel(const std::string& id);
  absl::Status Delete(const std::string& id);
  // How many jobs are in each state that has any.
  absl::StatusOr<std::map<v1::JobState, int64_t>> CountByState() const;

  // For each model, how many of its jobs have failed since that time. "" is for cross-validations.
  absl::StatusOr<std::map<std::string, int64_t>> CountFailures(int64_t since_seconds) const;

  // Returns the job when it has ended, at `deadline`, when the queue stops, or when `go_on` returns
  // false. Until then `go_on` sees it at each change, and at least once a second.
  absl::StatusOr<v1::Job> Follow(const std::string& id,
                                 JobStatusTracker::Clock::time_point deadline,
                                 absl::FunctionRef<bool(const v1::Job&)> go_on) const;

 private:
  // Checks a spec against the table's columns.
  using SpecCheck = absl::FunctionRef<absl::Status(std::span<const Field>)>;

  absl::StatusOr<v1::Job> SubmitTraining(const v1::TrainRequest& request, const std::string& actor,
                                         const v1::Retraining* retraining);
  absl::StatusOr<v1::Job> Enqueue(StoredJob stored, const v1::Data& data,
                                  const absl::Status& verdict, SpecCheck check);
  absl::StatusOr<v1::Job> Accept(StoredJob& stored, const v1::Data& data, SpecCheck check);
  void FillProgress(v1::Job& job) const;

  Registry& registry_;
  const JobQuotas quotas_;
  JobStatusTracker tracker_;
  std::unique_ptr<Workers> workers_;
  std::vector<std::jthread> housekeepers_;
};

}  // namespace fitd
