#pragma once

#include "engine/store/blob_store.h"

namespace fitd {

// This machine's copies of blobs that are kept elsewhere. Past its capacity it drops those that
// were used longest ago, but none that is in use. Thread-safe.
class BlobCache {
 public:
  BlobCache(const std::string& folder, size_t capacity_bytes)
      : folder_(folder, "cache"), capacity_bytes_(capacity_bytes) {}

  absl::Status Open();
  absl::StatusOr<TempBlob> NewTempBlob() const { return folder_.NewTempBlob(); }

  // If there is no sound copy, `obtain` must give a temporary blob whose bytes have the hash. Of
  // several who ask at once, one obtains it.
  absl::StatusOr<BlobFile> Get(const std::string& hash,
                               absl::FunctionRef<absl::StatusOr<const TempBlob*>()> obtain);

  // Drops the copy, as soon as it is not in use.
  void Forget(const std::string& hash);
  std::vector<std::string> Hashes();

 private:
  struct Entry {
    size_t bytes = 0;
    int users = 0;
    bool is_forgotten = false;
    uint64_t last_used = 0;
    std::mutex obtaining;
  };

  void Release(const std::string& hash);
  // These need `mutex_`.
  void Drop(const std::string& hash);
  void Shrink();

  BlobFolder folder_;
  const size_t capacity_bytes_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  size_t bytes_ = 0;
  uint64_t clock_ = 0;
};

}  // namespace fitd
