// Files on this machine that are named by the SHA-256 of their bytes.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/base/file.h"
#include "engine/store/digest.h"

namespace fitd {

// Bytes on their way to becoming a blob. They are deleted unless they become one.
class TempBlob {
 public:
  explicit TempBlob(File file) : file_(std::move(file)) {}
  TempBlob(TempBlob&&) = default;
  ~TempBlob();

  // It hashes the bytes as they come, and has the disk start on them, so that little is left to
  // wait for at the end.
  absl::Status Append(std::string_view bytes);
  const File& file() const { return file_; }
  absl::StatusOr<std::string> Hash() const;

 private:
  absl::Status Write(std::string_view bytes);

  File file_;
  Sha256Stream appended_;
  size_t appended_bytes_ = 0;
};

// Thread-safe, and the only user of its folders.
class BlobFolder {
 public:
  // The blobs are in `parent`/`name`, and the temporary ones in `parent`/drafts.
  BlobFolder(const std::string& parent, const std::string& name);

  // Creates the folders, deletes the temporary blobs that a crash left behind, and returns the
  // hashes.
  absl::StatusOr<std::vector<std::string>> Open();

  absl::StatusOr<TempBlob> NewTempBlob() const;
  // Gives a temporary blob the name `hash`, which must be that of its bytes. Nothing is synced.
  absl::Status Adopt(const TempBlob& temp_blob, const std::string& hash);
  absl::Status Sync() const { return SyncFolder(blobs_); }

  // Returns the size of a file whose bytes still have their hash. They are read to check that only
  // if the file has changed since this process last wrote or checked it.
  absl::StatusOr<size_t> Verify(const std::string& hash);

  void Remove(const std::string& hash);
  std::string PathOf(const std::string& hash) const { return blobs_ + "/" + hash; }

 private:
  // Size and time of last change.
  using Stamp = std::pair<int64_t, int64_t>;

  const std::string parent_;
  const std::string blobs_;
  const std::string temp_folder_;
  std::mutex mutex_;
  std::map<std::string, Stamp> verified_;
};

}  // namespace fitd
