#include "engine/store/store.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

#include "engine/store/migrations.h"

namespace fitd {

absl::StatusOr<Store> Store::Open(const std::string& folder) {
  FITD_RETURN_IF_ERROR(CreateFolders(folder));
  FITD_ASSIGN_OR_RETURN(File lock, File::Open(folder + "/lock", O_RDWR | O_CREAT));
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return SystemError("lock", lock.path());
    return Error(reason::kInUse, "another fitd is using {}; stop it, or choose another --data-dir",
                 folder);
  }

  // A new, empty catalog would declare every blob unused.
  const std::string path = folder + "/catalog.sqlite";
  std::error_code no_blobs;
  std::error_code no_catalog;
  const bool has_blobs = !std::filesystem::is_empty(folder + "/blobs", no_blobs) && !no_blobs;
  if (has_blobs && (std::filesystem::is_empty(path, no_catalog) || no_catalog)) {
    return Error(reason::kDamagedFile,
                 "{} has blobs but no catalog.sqlite; restore it, or choose another --data-dir",
                 folder);
  }

  absl::StatusOr<std::unique_ptr<Catalog>> catalog = Catalog::Open(path, Migrations());
  FITD_RETURN_IF_ERROR(InContext(path, catalog.status()));
  const auto is_used = [records = catalog->get()](const std::string& hash) {
    const auto uses = records->Query("SELECT 1 FROM used_blobs WHERE hash = ?1 LIMIT 1", {hash});
    return !uses.ok() || !uses->empty();
  };
  FITD_ASSIGN_OR_RETURN(auto blobs, BlobStore::Open(folder, is_used));
  return Store{std::move(lock), *std::move(catalog), std::move(blobs)};
}

}  // namespace fitd
