// The few file operations that fitd needs, with errors that name the file.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "engine/base/status.h"

namespace fitd {

// The reason for an errno. A lack of descriptors or of memory passes, so it is UNAVAILABLE.
const Reason& ReasonForErrno(int code);

// The error for a system call that just failed, as in SystemError("write", path).
absl::Status SystemError(std::string_view action, std::string_view path);

// An open descriptor, which it closes.
class File {
 public:
  // `flags` are those of open(2).
  static absl::StatusOr<File> Open(std::string path, int flags);

  File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }

  absl::Status Write(std::string_view bytes) const;
  absl::Status Sync() const;

 private:
  int descriptor_;
  std::string path_;
};

// A file's bytes, read on demand. They stay readable after the file is deleted.
class MappedFile {
 public:
  static absl::StatusOr<std::shared_ptr<const MappedFile>> Open(const std::string& path);
  static absl::StatusOr<std::shared_ptr<const MappedFile>> Map(const File& file);

  MappedFile(void* start, size_t size) : start_(start), size_(size) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_;
  size_t size_;
};

absl::Status CreateFolders(const std::string& path);

// Makes the creation or renaming of a file in the folder durable.
absl::Status SyncFolder(const std::string& path);

}  // namespace fitd
