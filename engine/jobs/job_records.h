// The catalog's rows for jobs. Each function is one step of the caller's transaction.
#pragma once

#include <optional>

#include "engine/store/catalog.h"
#include "fitd/v1/job_service.pb.h"

namespace fitd {

struct StoredJob {
  v1::Job job;
  std::string request;       // A TrainRequest or CrossValidateRequest, without its data.
  std::string dataset;       // The version that it holds until it ends, even if temporary.
  std::string request_hash;  // Of all that a retry must repeat. Empty without a request_id.
};

bool HasEnded(const v1::Job& job);

absl::StatusOr<StoredJob> FindJob(Transaction& transaction, const std::string& id);
// The job that the same caller started under the same request_id, if any. It is refused unless that
// was the same request.
absl::StatusOr<std::optional<v1::Job>> FindRequest(Transaction& transaction,
                                                   const StoredJob& asked);
// Frees the request's id if its job has ended without a version that still exists.
absl::Status ForgetFruitlessRequest(Transaction& transaction, const StoredJob& asked);

absl::StatusOr<v1::ListJobsResponse> ListJobs(Transaction& transaction,
                                              const v1::ListJobsRequest& request);

absl::Status InsertJob(Transaction& transaction, const StoredJob& stored);
// Gives the job `state` and the times that go with it, and saves it. Unless it is running,
// every lease on it ends.
absl::Status UpdateJob(Transaction& transaction, v1::JobState state, v1::Job& job);

absl::Status SaveJob(Transaction& transaction, const v1::Job& job);
// The job must have ended.
absl::Status DeleteJob(Transaction& transaction, const std::string& id);

// The version or dataset whose values an ended job's record may hold. For rows that came with the
// request, it is a temporary name; or empty, if the record is the cross-validation that was asked
// for.
std::string SourceOf(const v1::Job& job);
// Starts the job's retention.
absl::Status NoteEnd(Transaction& transaction, const std::string& id, const std::string& source);

}  // namespace fitd
