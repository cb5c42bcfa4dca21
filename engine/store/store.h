#pragma once

#include "engine/store/blob_store.h"
#include "engine/store/catalog.h"

namespace fitd {

// The catalog, and the blobs that it refers to. docs/operations/storage.md describes them.
struct Store {
  // Creates the folder if need be, and refuses one that another process has open.
  static absl::StatusOr<Store> Open(const StoreOptions& options);

  File lock;
  std::unique_ptr<Catalog> catalog;
  std::unique_ptr<BlobStore> blobs;
};

}  // namespace fitd
