// Immutable files, named by the SHA-256 of their bytes, so that no user's text becomes a path.
#pragma once

#include <functional>

#include "engine/store/blob_folder.h"
#include "engine/store/catalog.h"
#include "engine/store/object_store.h"

namespace fitd {

// A blob that has just been stored. When the last copy of this handle goes, so does the blob,
// unless the catalog refers to it; so never drop one inside a transaction.
struct Blob {
  std::string hash;
  size_t size = 0;
  std::shared_ptr<const void> pin;
  // Call it in the transaction that first refers to the blob.
  std::function<absl::Status(Transaction&)> enlist = [](Transaction&) { return absl::OkStatus(); };
};

// A blob's checked bytes on this machine. No cache drops them while this handle or a copy lives.
struct BlobFile {
  std::string path;
  std::shared_ptr<const void> pin;
};

// Thread-safe.
class BlobStore {
 public:
  virtual ~BlobStore() = default;

  virtual absl::StatusOr<TempBlob> NewTempBlob() const = 0;
  // Makes the bytes durable. After UNAVAILABLE, the same temporary blob may be given again.
  virtual absl::StatusOr<Blob> Publish(const TempBlob& temp_blob) = 0;

  virtual absl::StatusOr<BlobFile> Fetch(const std::string& hash) = 0;
  absl::StatusOr<std::shared_ptr<const MappedFile>> Map(const std::string& hash) {
    FITD_ASSIGN_OR_RETURN(const BlobFile file, Fetch(hash));
    return MappedFile::Open(file.path);
  }

  // For other machines, which reach the store as an ObjectStore: a blob's name there, and the start
  // of the names of some scratch objects. Those that a crash leaves are deleted in time.
  virtual absl::StatusOr<std::string> ObjectOf(const std::string& hash) = 0;
  virtual std::string NewScratchObject() const = 0;

  // Deletes a blob that a record referred to, unless something else still needs it.
  virtual void Collect(const std::string& hash) = 0;
  // Deletes what other processes left behind when they died. Call it now and then.
  virtual absl::Status Sweep() { return absl::OkStatus(); }

  // No blob is deleted while the result lives; those that were due go after it.
  virtual absl::StatusOr<std::shared_ptr<const void>> KeepAll() = 0;
};

// Blobs in `folder`, for this process alone. What a crash left there is deleted.
absl::StatusOr<std::unique_ptr<BlobStore>> OpenLocalBlobs(const std::string& folder,
                                                          Catalog& catalog);

// Blobs in `objects`, for all who share the catalog, with copies of up to `cache_bytes` in
// `folder`.
absl::StatusOr<std::unique_ptr<BlobStore>> OpenSharedBlobs(std::unique_ptr<ObjectStore> objects,
                                                           const std::string& folder,
                                                           size_t cache_bytes, Catalog& catalog);

}  // namespace fitd
