// Immutable files, named by the SHA-256 of their bytes, so that no user's text becomes a path.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "engine/store/file.h"

namespace fitd {

// A blob that is on disk, and stays there while this handle or a copy lives. When the last one
// goes, so does the blob, unless the catalog refers to it; so never drop one inside a transaction.
struct Blob {
  std::string hash;
  size_t size = 0;
  std::shared_ptr<const void> pin;
};

// Bytes on their way to becoming a blob. They are deleted unless they become one.
class Draft {
 public:
  explicit Draft(File file) : file_(std::move(file)) {}
  Draft(Draft&&) = default;
  ~Draft();

  absl::Status Append(std::string_view bytes) { return file_.Write(bytes); }
  const File& file() const { return file_; }

 private:
  File file_;
};

// Thread-safe, and the only user of its folder.
class BlobStore {
 public:
  // Whether the catalog refers to a blob. In doubt, it must answer true.
  using IsUsed = std::function<bool(const std::string& hash)>;

  // Also deletes what a crash left behind: drafts, and blobs that nothing refers to.
  static absl::StatusOr<std::unique_ptr<BlobStore>> Open(const std::string& folder, IsUsed is_used);

  BlobStore(const std::string& folder, IsUsed is_used);

  absl::StatusOr<Draft> NewDraft() const;
  // Syncs the draft and gives it its name.
  absl::StatusOr<Blob> Publish(Draft draft);

  // The path of a blob whose bytes still have their hash. They are read to check that only if the
  // file has changed since this process last wrote or checked it.
  absl::StatusOr<std::string> VerifiedPath(const std::string& hash);

  // Deletes a blob that a record referred to, unless something else still needs it.
  void Collect(const std::string& hash);

  // No blob is deleted while the result lives; those that were due go after it.
  std::shared_ptr<const void> KeepAll();

 private:
  // Size and time of last change.
  using Stamp = std::pair<int64_t, int64_t>;

  std::string PathOf(const std::string& hash) const { return blobs_ + "/" + hash; }
  std::shared_ptr<const void> Pin(const std::string& hash);

  const std::string blobs_;
  const std::string drafts_;
  const IsUsed is_used_;
  std::mutex mutex_;
  std::map<std::string, int> pins_;
  std::map<std::string, Stamp> verified_;
  int keepers_ = 0;
  std::set<std::string> postponed_;
};

// Sixteen random hexadecimal digits.
std::string RandomId();

}  // namespace fitd
