#include "engine/store/backup.h"

#include "engine/store/migrations.h"

namespace fitd {
namespace {

constexpr int64_t kPageRows = 500;

absl::StatusOr<std::vector<std::string>> UsedBlobs(Catalog& catalog) {
  FITD_ASSIGN_OR_RETURN(const SqlRows used,
                        catalog.Query("SELECT DISTINCT hash FROM used_blobs WHERE hash != ''"));
  return FirstCells(used);
}

absl::Status Insert(Transaction& to, const RecordTable& table, const SqlRow& row) {
  std::vector<SqlParameter> parameters;
  std::string places;
  for (const SqlCell& cell : row) {
    parameters.push_back(cell.AsParameter());
    places += fmt::format("{}?{}", places.empty() ? "" : ", ", parameters.size());
  }
  return to.Execute(fmt::format("INSERT INTO {} VALUES ({})", table.name, places), parameters)
      .status();
}

absl::Status CopyRecords(Catalog& source, Transaction& to) {
  return source.ReadAtLength([&](Transaction& from) {
    for (const RecordTable& table : RecordTables()) {
      const std::string page =
          fmt::format("SELECT * FROM {} ORDER BY {} LIMIT ?1 OFFSET ?2", table.name, table.key);
      for (int64_t done = 0;; done += kPageRows) {
        FITD_ASSIGN_OR_RETURN(const SqlRows rows, from.Query(page, {kPageRows, done}));
        for (const SqlRow& row : rows) FITD_RETURN_IF_ERROR(Insert(to, table, row));
        if (std::ssize(rows) < kPageRows) break;
      }
    }
    return absl::OkStatus();
  });
}

// Returns the blobs that the copy refers to.
absl::StatusOr<std::vector<std::string>> CopyToFile(Catalog& source, const std::string& path) {
  FITD_ASSIGN_OR_RETURN(const std::unique_ptr<Catalog> copy, OpenSqlite(path));
  FITD_RETURN_IF_ERROR(copy->Migrate(Migrations()));
  FITD_RETURN_IF_ERROR(copy->Transact([&](Transaction& to) { return CopyRecords(source, to); }));
  // Closing would hide a failure to move the log into the file.
  FITD_RETURN_IF_ERROR(copy->Query("PRAGMA wal_checkpoint(TRUNCATE)").status());
  return UsedBlobs(*copy);
}

absl::Status CheckEmpty(Transaction& transaction) {
  for (const RecordTable& table : RecordTables()) {
    FITD_ASSIGN_OR_RETURN(const SqlRows rows,
                          transaction.Query(fmt::format("SELECT 1 FROM {} LIMIT 1", table.name)));
    if (!rows.empty()) {
      return Error(reason::kInUse, "the catalog to copy into has {} already; give an empty one",
                   table.name);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Blob> CopyBlob(const std::string& hash, BlobStore& from, BlobStore& to) {
  FITD_ASSIGN_OR_RETURN(const auto file, from.Map(hash));
  FITD_ASSIGN_OR_RETURN(TempBlob temp_blob, to.NewTempBlob());
  FITD_RETURN_IF_ERROR(temp_blob.Append(file->bytes()));
  return to.Publish(temp_blob);
}

}  // namespace

absl::Status BackUp(Store& store, BackupSink sink) {
  // From before the copy, so that every blob that the copy refers to is still there afterwards.
  FITD_ASSIGN_OR_RETURN(const auto keep, store.blobs->KeepAll());
  FITD_ASSIGN_OR_RETURN(const TempBlob copy, store.blobs->NewTempBlob());
  FITD_ASSIGN_OR_RETURN(const auto hashes, CopyToFile(*store.catalog, copy.file().path()));
  for (const std::string& hash : hashes) {
    const auto blob = store.blobs->Map(hash);
    if (absl::IsDataLoss(blob.status())) {
      FITD_RETURN_IF_ERROR(sink("blobs/" + hash, blob.status()));
      continue;
    }
    FITD_RETURN_IF_ERROR(blob.status());
    FITD_RETURN_IF_ERROR(sink("blobs/" + hash, (*blob)->bytes()));
  }
  // Last, since a folder that has blobs and no catalog is refused: half a backup never opens.
  FITD_ASSIGN_OR_RETURN(const auto records, MappedFile::Map(copy.file()));
  return sink("catalog.sqlite", records->bytes());
}

absl::Status CopyStore(Store& from, Store& to, absl::FunctionRef<void(size_t, size_t)> progress) {
  FITD_RETURN_IF_ERROR(to.catalog->Read(CheckEmpty));
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> hashes, UsedBlobs(*from.catalog));
  std::vector<Blob> blobs;
  for (const std::string& hash : hashes) {
    absl::StatusOr<Blob> blob = CopyBlob(hash, *from.blobs, *to.blobs);
    FITD_RETURN_IF_ERROR(InContext("cannot copy a model or dataset", blob.status()));
    blobs.push_back(*std::move(blob));
    progress(blobs.size(), hashes.size());
  }
  return to.catalog->Transact([&](Transaction& transaction) {
    FITD_RETURN_IF_ERROR(CheckEmpty(transaction));
    for (const Blob& blob : blobs) FITD_RETURN_IF_ERROR(blob.enlist(transaction));
    return CopyRecords(*from.catalog, transaction);
  });
}

}  // namespace fitd
