#include "engine/store/backup.h"

namespace fitd {

absl::Status BackUp(Store& store, BackupSink sink) {
  // From before the copy, so that every blob that the copy refers to is still there afterwards.
  const auto keep = store.blobs->KeepAll();
  FITD_ASSIGN_OR_RETURN(const Draft copy, store.blobs->NewDraft());
  FITD_RETURN_IF_ERROR(store.catalog->CopyTo(copy.file().path()));
  FITD_ASSIGN_OR_RETURN(const auto catalog, Catalog::OpenToRead(copy.file().path()));
  FITD_ASSIGN_OR_RETURN(const SqlRows used,
                        catalog->Query("SELECT DISTINCT hash FROM used_blobs WHERE hash != ''"));
  for (const std::string& hash : FirstCells(used)) {
    const absl::StatusOr<std::string> path = store.blobs->VerifiedPath(hash);
    if (absl::IsDataLoss(path.status())) {
      FITD_RETURN_IF_ERROR(sink("blobs/" + hash, path.status()));
      continue;
    }
    FITD_RETURN_IF_ERROR(path.status());
    FITD_ASSIGN_OR_RETURN(const auto blob, MappedFile::Open(*path));
    FITD_RETURN_IF_ERROR(sink("blobs/" + hash, blob->bytes()));
  }
  // Last, since a folder that has blobs and no catalog is refused: half a backup never opens.
  FITD_ASSIGN_OR_RETURN(const auto records, MappedFile::Map(copy.file()));
  return sink("catalog.sqlite", records->bytes());
}

}  // namespace fitd
