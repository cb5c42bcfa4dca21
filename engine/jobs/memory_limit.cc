#include "engine/jobs/memory_limit.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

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

size_t AnonymousBytesOf(pid_t process) {
  size_t total = 0;
  size_t resident = 0;
  size_t from_files = 0;
  std::ifstream(fmt::format("/proc/{}/statm", process)) >> total >> resident >> from_files;
  return (resident - from_files) * getpagesize();
}

absl::Status MemoryLimitError(size_t limit_bytes) {
  return Error(reason::kOutOfMemory,
               "the job exceeded its memory limit of {} MB; use fewer rows or columns or a smaller "
               "model, or raise fitd's --job-memory-mb",
               limit_bytes >> 20);
}

size_t SpillBudgetOf(size_t limit_bytes, size_t rows) {
  constexpr size_t kHeldBytesPerRow = 40;
  const size_t half = (limit_bytes - std::min(limit_bytes, rows * kHeldBytesPerRow)) / 2;
  return std::max(half, limit_bytes / 16);
}

}  // namespace fitd
