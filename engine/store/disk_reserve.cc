#include "engine/store/disk_reserve.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/file.h"

namespace fitd {
namespace {

constexpr off_t kMostReservedBytes = 4 << 20;
constexpr off_t kReserveStepBytes = 128 << 10;

off_t FileSize(const std::string& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 ? info.st_size : 0;
}

}  // namespace

bool DiskReserve::Release() const {
  const off_t size = FileSize(path_);
  return size > 0 && truncate(path_.c_str(), std::max<off_t>(size - kReserveStepBytes, 0)) == 0;
}

void DiskReserve::Refill() const {
  off_t size = FileSize(path_);
  if (path_.empty() || size >= kMostReservedBytes) return;
  const absl::StatusOr<File> file = File::Open(path_, O_WRONLY | O_CREAT);
  struct statvfs disk{};
  if (!file.ok() || fstatvfs(file->descriptor(), &disk) != 0) return;
  const auto wanted = std::min<off_t>(kMostReservedBytes, disk.f_blocks * disk.f_frsize / 8);
  while (size < wanted && posix_fallocate(file->descriptor(), size, kReserveStepBytes) == 0)
    size += kReserveStepBytes;
}

}  // namespace fitd
