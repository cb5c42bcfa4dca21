// How a job's process takes part in a stage: it asks its worker, who asks the catalog. The worker
// and the process are the same program, so the messages are not a stable format.
#pragma once

#include <string>
#include <vector>

#include "engine/base/file.h"

namespace fitd {

// Hands in results, and asks for more to do.
struct WorkRequest {
  std::string stage;
  int64_t tasks = 0;  // 0 says that no more stages will come.
  int64_t together = 1;
  int64_t threads = 1;
  int64_t accepted = 0;  // The results before this are known.
  std::vector<int64_t> done;
  std::vector<std::string> results;  // For each of `done`.
};

struct Assignment {
  std::vector<int64_t> to_do;
  std::vector<std::string> results;  // From `WorkRequest::accepted` on.
};

// Receiving waits, and fails once the other end has gone.
absl::Status Send(const File& socket, const WorkRequest& request);
absl::Status Send(const File& socket, const Assignment& assignment);
absl::StatusOr<WorkRequest> ReceiveWorkRequest(const File& socket);
absl::StatusOr<Assignment> ReceiveAssignment(const File& socket);

}  // namespace fitd
