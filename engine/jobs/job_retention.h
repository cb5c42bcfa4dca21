// What becomes of jobs after they have ended.
#pragma once

#include <chrono>

#include "engine/store/catalog.h"

namespace fitd {

// Deletes the jobs that ended more than `retention` ago, and erases the errors of those whose rows
// came with their requests. Call it every second.
absl::Status TidyEndedJobs(Catalog& catalog, std::chrono::seconds retention);

}  // namespace fitd
