#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/base/file.h"
#include "engine/store/store_options.h"

namespace fitd {

struct ObjectBytes {
  std::string_view bytes;
  std::shared_ptr<const void> storage;
};

// Named runs of bytes that several machines can reach. Names are fitd's own. Thread-safe.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  // Where it is, without any secret.
  virtual std::string location() const = 0;

  // The object appears whole or not at all, and is durable on return.
  virtual absl::Status Put(const std::string& name, std::string_view bytes) = 0;
  // Writes the object into the empty file, or returns false if there is none.
  virtual absl::StatusOr<bool> Get(const std::string& name, const File& file) = 0;
  // A part of an object, which must have it. The bytes are as aligned as `offset` is, up to 8.
  virtual absl::StatusOr<ObjectBytes> GetRange(const std::string& name, size_t offset,
                                               size_t size) = 0;

  // Succeeds also if there is none.
  virtual absl::Status Delete(const std::string& name) = 0;
  // The whole names of the objects in `folder`, which ends in "/".
  virtual absl::StatusOr<std::vector<std::string>> List(const std::string& folder) = 0;
};

// In a folder, such as one that is mounted on every machine.
std::unique_ptr<ObjectStore> OpenFolderObjects(const std::string& folder);

// `url` is s3://BUCKET or s3://BUCKET/PREFIX.
absl::StatusOr<std::unique_ptr<ObjectStore>> OpenS3Objects(const std::string& url,
                                                           const S3Options& options);

// Whichever of those two `location` names.
absl::StatusOr<std::unique_ptr<ObjectStore>> OpenObjectStore(const std::string& location,
                                                             const S3Options& options);

}  // namespace fitd
