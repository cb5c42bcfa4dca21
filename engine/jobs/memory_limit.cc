#include "engine/jobs/memory_limit.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

namespace fitd {

std::optional<size_t> CgroupMemoryLimit(const std::string& root) {
  std::optional<size_t> lowest;
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH, and that of v2 names no controller.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() < 3 || (!parts[1].empty() && parts[1] != "memory")) continue;
    const std::string mount = root + "/sys/fs/cgroup/" + parts[1];
    const char* name = parts[1].empty() ? "/memory.max" : "/memory.limit_in_bytes";
    // A container may see the host's path, and yet have its own group mounted as the root.
    for (std::filesystem::path group = parts[2];; group = group.parent_path()) {
      if (size_t limit = 0; std::ifstream(mount + group.string() + name) >> limit)
        lowest = std::min(lowest.value_or(limit), limit);
      if (!group.has_relative_path()) break;
    }
  }
  return lowest;
}

}  // namespace fitd
