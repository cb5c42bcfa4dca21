#pragma once

#include <optional>
#include <string>

namespace fitd {

// The lowest memory limit of this process's control group and of those above it, in cgroup v1 or
// v2. `root` stands before /proc and /sys.
std::optional<size_t> CgroupMemoryLimit(const std::string& root = "");

}  // namespace fitd
