#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "engine/base/status.h"

namespace fitd {

// The lowest memory limit of this process's control group and of those above it, in cgroup v1 or
// v2. `root` stands before /proc and /sys.
std::optional<size_t> CgroupMemoryLimit(const std::string& root = "");

// The resident memory that no file backs, so that mapped tables are free. RLIMIT_AS would count
// them.
size_t AnonymousBytesOf(pid_t process);
absl::Status MemoryLimitError(size_t limit_bytes);

// How much of a job's memory may go to what could also spill. The rest is for what is written in
// every round of a fit on `rows` rows, and for all that does not grow with them.
size_t SpillBudgetOf(size_t limit_bytes, size_t rows);

}  // namespace fitd
