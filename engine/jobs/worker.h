#pragma once

#include "engine/jobs/job_board.h"
#include "engine/jobs/job_order.h"
#include "engine/registry/registry.h"

namespace fitd {

// Requeues the jobs that were running when the server died, or fails those that have been started
// too often: they may be what kills it.
absl::Status RecoverJobs(Registry& registry);

// Runs queued jobs one after the other, each in a child process, until the board is closed. A job
// that is running then goes back to the queue.
void WorkThroughQueue(Registry& registry, JobBoard& board, const JobLimits& limits);

}  // namespace fitd
