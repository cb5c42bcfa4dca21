#include "engine/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "engine/base/mapped_memory.h"

namespace fitd {

const Reason& ReasonForErrno(int code) {
  if (code == ENOSPC || code == EDQUOT || code == EFBIG) return reason::kDiskFull;
  const bool passes =
      code == EMFILE || code == ENFILE || code == ENOMEM || code == EAGAIN || code == ENOBUFS;
  return passes ? reason::kOutOfResources : reason::kStorageFailure;
}

absl::Status SystemError(std::string_view action, std::string_view path) {
  const int code = errno;
  return Error(ReasonForErrno(code), "cannot {} {}: {}", action, path,
               std::generic_category().message(code));
}

absl::StatusOr<File> File::Open(std::string path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) return SystemError("open", path);
  return File(descriptor, std::move(path));
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status File::Write(std::string_view bytes) const {
  return ForEachChunkOf(bytes, [&](std::string_view piece) {
    while (!piece.empty()) {
      const ssize_t written = write(descriptor_, piece.data(), piece.size());
      if (written < 0 && errno == EINTR) continue;
      if (written < 0) return SystemError("write", path_);
      piece.remove_prefix(written);
    }
    return absl::OkStatus();
  });
}

absl::Status File::Sync() const {
  return fsync(descriptor_) == 0 ? absl::OkStatus() : SystemError("sync", path_);
}

absl::StatusOr<std::shared_ptr<const MappedFile>> MappedFile::Open(const std::string& path) {
  FITD_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  return Map(file);
}

absl::StatusOr<std::shared_ptr<const MappedFile>> MappedFile::Map(const File& file) {
  struct stat info{};
  if (fstat(file.descriptor(), &info) != 0) return SystemError("measure", file.path());
  const auto size = static_cast<size_t>(info.st_size);
  void* start = size == 0 ? nullptr : MapFile(file.descriptor(), size, /*writable=*/false);
  if (size > 0 && start == nullptr) return SystemError("map", file.path());
  return std::make_shared<const MappedFile>(start, size);
}

MappedFile::~MappedFile() { UnmapFile(start_); }

absl::Status CreateFolders(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  errno = error.value();
  return error ? SystemError("create the folder", path) : absl::OkStatus();
}

absl::Status SyncFolder(const std::string& path) {
  FITD_ASSIGN_OR_RETURN(const File folder, File::Open(path, O_RDONLY | O_DIRECTORY));
  return folder.Sync();
}

}  // namespace fitd
