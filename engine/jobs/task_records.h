// The catalog's side of a stage.
#pragma once

#include "engine/jobs/leases.h"
#include "engine/jobs/task_messages.h"

namespace fitd {

// Stores the request's results, and assigns free tasks to the lease. Repeating it does no harm.
// Empty if the lease has ended; which a helper's does here, when a job of its own is waiting for
// it.
absl::StatusOr<std::optional<Assignment>> AssignTasks(Catalog& catalog, const Lease& lease,
                                                      const WorkRequest& request,
                                                      const JobQuotas& quotas);

}  // namespace fitd
