#include "engine/store/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

#include "engine/store/migrations.h"
#include "engine/store/reasons.h"

namespace fitd {
namespace {

absl::StatusOr<File> Lock(const std::string& folder) {
  FITD_RETURN_IF_ERROR(CreateFolders(folder));
  FITD_ASSIGN_OR_RETURN(File lock, File::Open(folder + "/lock", O_RDWR | O_CREAT));
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) return SystemError("lock", lock.path());
  return Error(reason::kInUse, "another fitd is using {}; stop it, or choose another --data-dir",
               folder);
}

absl::StatusOr<std::unique_ptr<Catalog>> OpenCatalog(const StoreOptions& options) {
  if (!options.catalog.empty()) return OpenPostgres(options.catalog);
  // A new, empty catalog would declare every blob unused.
  const std::string path = options.folder + "/catalog.sqlite";
  std::error_code no_blobs;
  std::error_code no_catalog;
  const bool has_blobs =
      !std::filesystem::is_empty(options.folder + "/blobs", no_blobs) && !no_blobs;
  if (has_blobs && (std::filesystem::is_empty(path, no_catalog) || no_catalog)) {
    return Error(reason::kDamagedFile,
                 "{} has blobs but no catalog.sqlite; restore it, or choose another --data-dir",
                 options.folder);
  }
  return OpenSqlite(path, options.folder + "/reserve");
}

// Null if the blobs are in the data folder.
absl::StatusOr<std::unique_ptr<ObjectStore>> OpenObjects(const StoreOptions& options) {
  if (!options.blobs.empty()) return OpenObjectStore(options.blobs, options.s3);
  if (options.catalog.empty()) return nullptr;
  return Error(reason::kMisconfigured,
               "--catalog needs --blobs too: a bucket or folder that every fitd can reach");
}

absl::StatusOr<std::unique_ptr<BlobStore>> OpenBlobs(const StoreOptions& options,
                                                     std::unique_ptr<ObjectStore> objects,
                                                     Catalog& catalog) {
  if (objects)
    return OpenSharedBlobs(std::move(objects), options.folder, options.cache_mb << 20, catalog);
  FITD_ASSIGN_OR_RETURN(const SqlRows home,
                        catalog.Query("SELECT 1 FROM blob_home WHERE is_marked = 1"));
  if (!home.empty()) {
    return Error(reason::kMisconfigured,
                 "the blobs of {} are kept elsewhere; name the place with --blobs", options.folder);
  }
  // A start with --blobs that never reached them has changed nothing.
  FITD_RETURN_IF_ERROR(catalog.Change("DELETE FROM blob_home WHERE is_marked = 0").status());
  return OpenLocalBlobs(options.folder, catalog);
}

}  // namespace

absl::StatusOr<std::unique_ptr<ObjectStore>> OpenObjectStore(const std::string& location,
                                                             const S3Options& options) {
  if (location.starts_with("s3://")) return OpenS3Objects(location, options);
  if (location.find("://") == std::string::npos) return OpenFolderObjects(location);
  return Error(reason::kMisconfigured, "--blobs takes a folder, or s3://BUCKET/PREFIX");
}

absl::StatusOr<Store> Store::Open(const StoreOptions& options) {
  FITD_ASSIGN_OR_RETURN(std::unique_ptr<ObjectStore> objects, OpenObjects(options));
  FITD_ASSIGN_OR_RETURN(File lock, Lock(options.folder));
  FITD_ASSIGN_OR_RETURN(std::unique_ptr<Catalog> catalog, OpenCatalog(options));
  FITD_RETURN_IF_ERROR(InContext(catalog->location(), catalog->Migrate(Migrations())));
  FITD_ASSIGN_OR_RETURN(auto blobs, OpenBlobs(options, std::move(objects), *catalog));
  return Store{std::move(lock), std::move(catalog), std::move(blobs)};
}

}  // namespace fitd
