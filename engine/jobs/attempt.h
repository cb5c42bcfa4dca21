#pragma once

#include "engine/jobs/job_process.h"
#include "engine/jobs/job_status_tracker.h"
#include "engine/jobs/leases.h"
#include "engine/registry/registry.h"

namespace fitd {

// Does what a lease is for in a child process, stores the end, and gives the lease back. The lease
// must be registered with the status tracker. Returns false if a helper left although there was
// more to do.
bool RunAttempt(Registry& registry, JobStatusTracker& tracker, const JobLimits& limits,
                const JobQuotas& quotas, const Lease& lease, SpareProcess& spare);

}  // namespace fitd
