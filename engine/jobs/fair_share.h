// Whose job runs next. Callers are told apart by their jobs' `actor`. Each function is one step of
// the caller's transaction.
#pragma once

#include <optional>

#include "engine/jobs/job_records.h"

namespace fitd {

// The quotas for each caller apply to those that have a name.
struct JobQuotas {
  int64_t queued = 1000;
  // With 0, a caller may queue fewer jobs than there are free places, so it leaves room for others.
  int64_t queued_per_caller = 0;
  int64_t running_per_caller = 0;  // 0 for no limit.
};

// Refuses another queued job of `actor`.
absl::Status CheckQueueRoom(Transaction& transaction, const std::string& actor,
                            const JobQuotas& quotas);

struct NextJob {
  std::string id;
  int64_t running = 0;  // The caller's other jobs.
};

// The oldest queued job of the caller that has the fewest running; of several, of the one whose
// turn was longest ago.
absl::StatusOr<std::optional<NextJob>> FindNextJob(Transaction& transaction,
                                                   const JobQuotas& quotas);

// Whether a running job stands in the way of a caller that has at least two fewer running. Only the
// latest job of the caller with the most ever does, so every caller's oldest job goes on.
absl::StatusOr<bool> IsOverFairShare(Transaction& transaction, const std::string& job,
                                     const JobQuotas& quotas);

}  // namespace fitd
