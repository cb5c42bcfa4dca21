#pragma once

#include "engine/jobs/job_board.h"
#include "engine/jobs/job_order.h"
#include "engine/jobs/leases.h"
#include "engine/registry/registry.h"

namespace fitd {

// Does what a lease is for in a child process, stores the end, and gives the lease back. The lease
// must be on the board. Returns false if a helper left although there was more to do.
bool RunAttempt(Registry& registry, JobBoard& board, const JobLimits& limits,
                const JobQuotas& quotas, const Lease& lease);

}  // namespace fitd
