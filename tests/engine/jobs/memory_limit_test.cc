#include "engine/jobs/memory_limit.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "tests/support/scratch_folder.h"

namespace fitd {
namespace {

// `files` are below /sys/fs/cgroup.
std::optional<size_t> LimitWith(const std::string& groups,
                                const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  const auto write = [&](const std::string& name, const std::string& text) {
    const std::filesystem::path path = root.path() + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  };
  write("/proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("/sys/fs/cgroup/" + name, text);
  return CgroupMemoryLimit(root.path());
}

TEST(CgroupMemoryLimit, IsTheLowestOnTheWayToTheRoot) {
  EXPECT_EQ(LimitWith("0::/", {{"memory.max", "500"}}), 500);
  EXPECT_EQ(LimitWith("0::/", {{"memory.max", "max"}}), std::nullopt);
  EXPECT_EQ(
      LimitWith("0::/system.slice/fitd.service", {{"system.slice/memory.max", "300"},
                                                  {"system.slice/fitd.service/memory.max", "400"},
                                                  {"user.slice/memory.max", "100"}}),
      300);
}

TEST(CgroupMemoryLimit, IsFoundInTheFirstVersionAlsoUnderTheHostsPath) {
  EXPECT_EQ(LimitWith("5:cpu,cpuacct:/other\n4:memory:/docker/1f\n0::/",
                      {{"memory/memory.limit_in_bytes", "200"},
                       {"memory/other/memory.limit_in_bytes", "100"}}),
            200);
}

}  // namespace
}  // namespace fitd
