// Blobs that many processes store and delete at once, any of which may pause or die at any point.
//
// Each upload makes an object whose name is never used again: HASH.SECONDS.RANDOM. The table
// blob_objects says which object holds a hash, and its row is written in the transaction that
// refers to the blob. An object is deleted only once no row names it and none ever will. So a
// deletion, however late it arrives, cannot hit bytes that someone has stored again.

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <sys/mman.h>

#include <ctime>
#include <optional>
#include <set>

#include "engine/base/ticker.h"
#include "engine/store/blob_cache.h"
#include "engine/store/digest.h"
#include "engine/store/reasons.h"

namespace fitd {
namespace {

constexpr int64_t kDaySeconds = int64_t{24} * 3600;
constexpr int64_t kSweepIntervalSeconds = 3600;
constexpr auto kDeletionCheckInterval = std::chrono::seconds(1);
// An object may be enlisted for so long after its upload began, and is swept after twice that. The
// difference allows for clocks that disagree.
constexpr int64_t kEnlistSeconds = 2 * kDaySeconds;

constexpr char kBlobPrefix[] = "blobs/";
constexpr char kMarker[] = "installation";

int64_t NowSeconds() { return std::time(nullptr); }

bool IsTooOldToEnlist(const std::string& object) {
  const std::vector<std::string> parts = absl::StrSplit(object, '.');
  int64_t seconds = 0;
  return parts.size() == 3 && absl::SimpleAtoi(parts[1], &seconds) &&
         seconds < NowSeconds() - 2 * kEnlistSeconds;
}

// Returns the objects that are no longer needed. An empty `hash` stands for all.
absl::StatusOr<SqlRows> UnlistUnused(Transaction& transaction, const std::string& hash) {
  // A keeper whose process has died counts for a day.
  FITD_RETURN_IF_ERROR(transaction.Run("DELETE FROM blob_keepers WHERE start_seconds < ?1",
                                       {NowSeconds() - kDaySeconds}));
  FITD_ASSIGN_OR_RETURN(
      SqlRows unused,
      transaction.Query(
          "DELETE FROM blob_objects WHERE hash BETWEEN ?1 AND ?2 AND NOT EXISTS (SELECT 1 FROM "
          "blob_keepers) AND NOT EXISTS (SELECT 1 FROM used_blobs WHERE used_blobs.hash = "
          "blob_objects.hash) RETURNING object, hash",
          {hash, std::string_view(hash.empty() ? "g" : hash.c_str())}));
  if (!unused.empty())
    FITD_RETURN_IF_ERROR(transaction.Run("UPDATE blob_home SET deletions = deletions + 1"));
  return unused;
}

class SharedBlobs final : public BlobStore {
 public:
  SharedBlobs(std::unique_ptr<ObjectStore> objects, const std::string& folder, size_t cache_bytes,
              Catalog& catalog)
      : objects_(std::move(objects)), cache_(folder, cache_bytes), catalog_(catalog) {}

  absl::Status Open() {
    FITD_RETURN_IF_ERROR(cache_.Open());
    FITD_RETURN_IF_ERROR(PairWithCatalog());
    upkeep_ = Every(kDeletionCheckInterval, [this] {
      DropDeletedCopies().IgnoreError();
      RetryDeletions().IgnoreError();
    });
    return absl::OkStatus();
  }

  absl::StatusOr<TempBlob> NewTempBlob() const override { return cache_.NewTempBlob(); }

  absl::StatusOr<Blob> Publish(const TempBlob& temp_blob) override {
    FITD_ASSIGN_OR_RETURN(const auto mapped, MappedFile::Map(temp_blob.file()));
    FITD_ASSIGN_OR_RETURN(const std::string hash, temp_blob.Hash());
    const int64_t start = NowSeconds();
    const std::string object = fmt::format("{}{}.{}.{}", kBlobPrefix, hash, start, RandomId());
    FITD_RETURN_IF_ERROR(objects_->Put(object, mapped->bytes()));
    cache_.Get(hash, [&] { return &temp_blob; }).IgnoreError();

    // The new object replaces an earlier one, which repairs that if it is damaged.
    const std::shared_ptr<std::vector<std::string>> involved(
        new std::vector{object}, [this, hash](const std::vector<std::string>* objects) {
          for (const std::string& each : *objects) DeleteUnlessListed(each).IgnoreError();
          const auto listed = catalog_.Query("SELECT 1 FROM blob_objects WHERE hash = ?1", {hash});
          if (!listed.ok() || listed->empty()) cache_.Forget(hash);
          delete objects;
        });
    const auto enlist = [=](Transaction& transaction) {
      if (NowSeconds() > start + kEnlistSeconds) {
        return Error(reason::kStorageFailure, "the file was stored too long ago; try again");
      }
      FITD_ASSIGN_OR_RETURN(
          const SqlRows earlier,
          transaction.Query("DELETE FROM blob_objects WHERE hash = ?1 RETURNING object", {hash}));
      for (const SqlRow& row : earlier) involved->push_back(row[0].text);
      return transaction.Run("INSERT INTO blob_objects VALUES (?1, ?2)", {hash, object});
    };
    return Blob{hash, mapped->bytes().size(), involved, enlist};
  }

  absl::StatusOr<BlobFile> Fetch(const std::string& hash) override {
    std::optional<TempBlob> temp_blob;
    return cache_.Get(hash, [&]() -> absl::StatusOr<const TempBlob*> {
      FITD_ASSIGN_OR_RETURN(TempBlob downloaded, Download(hash));
      return &temp_blob.emplace(std::move(downloaded));
    });
  }

  absl::StatusOr<std::string> ObjectOf(const std::string& hash) override {
    FITD_ASSIGN_OR_RETURN(
        const SqlRows rows,
        catalog_.Query("SELECT object FROM blob_objects WHERE hash = ?1", {hash}));
    if (rows.empty()) return Error(reason::kDamagedFile, "its blob {} is missing", hash);
    return rows[0][0].text;
  }

  std::string NewScratchObject() const override {
    return fmt::format("{}scratch.{}.{}", kBlobPrefix, NowSeconds(), RandomId());
  }

  void Collect(const std::string& hash) override {
    if (!DeleteUnused(hash).ok()) has_failed_to_collect_ = true;
  }

  absl::Status Sweep() override {
    FITD_ASSIGN_OR_RETURN(
        const SqlRows due,
        catalog_.Change(
            "UPDATE blob_home SET sweep_seconds = ?1 WHERE sweep_seconds < ?2 RETURNING 1",
            {NowSeconds(), NowSeconds() - kSweepIntervalSeconds}));
    if (due.empty()) return absl::OkStatus();
    FITD_RETURN_IF_ERROR(DeleteUnused(""));
    FITD_ASSIGN_OR_RETURN(const std::vector<std::string> objects, objects_->List(kBlobPrefix));
    for (const std::string& object : objects) {
      if (IsTooOldToEnlist(object)) FITD_RETURN_IF_ERROR(DeleteUnlessListed(object));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<const void>> KeepAll() override {
    const std::string id = RandomId();
    FITD_RETURN_IF_ERROR(
        catalog_.Change("INSERT INTO blob_keepers VALUES (?1, ?2)", {id, NowSeconds()}).status());
    return std::shared_ptr<const void>(this, [this, id](const void*) {
      catalog_.Change("DELETE FROM blob_keepers WHERE id = ?1", {id}).IgnoreError();
      Collect("");
    });
  }

 private:
  // With another installation's catalog, every blob here would look unused. And a process that was
  // given other storage than the rest would store what they cannot find.
  absl::Status PairWithCatalog() {
    FITD_ASSIGN_OR_RETURN(
        const SqlRows home,
        catalog_.Transact([](Transaction& transaction) -> absl::StatusOr<SqlRows> {
          FITD_RETURN_IF_ERROR(
              transaction.Run("INSERT INTO blob_home SELECT ?1, 0, 0, 0 WHERE NOT EXISTS (SELECT 1 "
                              "FROM blob_home) AND NOT EXISTS (SELECT 1 FROM used_blobs)",
                              {RandomId()}));
          return transaction.Query("SELECT installation, is_marked FROM blob_home");
        }));
    if (home.empty()) {
      return Error(reason::kMisconfigured,
                   "this catalog's blobs are in its data folder; leave out --blobs, or move them "
                   "with `fitd copy`");
    }
    const std::string& installation = home[0][0].text;
    // In memory, so that a process can start on a full disk.
    const File marker(memfd_create(kMarker, MFD_CLOEXEC), "a file in memory");
    if (marker.descriptor() < 0) return SystemError("create", marker.path());
    FITD_ASSIGN_OR_RETURN(const bool found, objects_->Get(kMarker, marker));
    FITD_ASSIGN_OR_RETURN(const auto named, MappedFile::Map(marker));
    if (found ? named->bytes() != installation : home[0][1].integer != 0) {
      return Error(
          reason::kMisconfigured, "{} {}; check --catalog and --blobs", objects_->location(),
          found ? "holds the blobs of another catalog" : "does not hold this catalog's blobs");
    }
    if (!found) FITD_RETURN_IF_ERROR(objects_->Put(kMarker, installation));
    return catalog_.Change("UPDATE blob_home SET is_marked = 1 WHERE is_marked = 0").status();
  }

  absl::StatusOr<TempBlob> Download(const std::string& hash) {
    // The object may be replaced between the question and the download.
    for (std::string missing;;) {
      FITD_ASSIGN_OR_RETURN(
          const SqlRows rows,
          catalog_.Query("SELECT object FROM blob_objects WHERE hash = ?1", {hash}));
      if (rows.empty() || rows[0][0].text == missing) {
        return Error(reason::kDamagedFile, "its blob {} is missing from {}", hash,
                     objects_->location());
      }
      FITD_ASSIGN_OR_RETURN(TempBlob temp_blob, NewTempBlob());
      FITD_ASSIGN_OR_RETURN(const bool found, objects_->Get(rows[0][0].text, temp_blob.file()));
      if (found) {
        FITD_ASSIGN_OR_RETURN(const std::string actual, temp_blob.Hash());
        if (actual == hash) return temp_blob;
        return Error(reason::kDamagedFile, "its blob {} in {} is damaged", hash,
                     objects_->location());
      }
      missing = rows[0][0].text;
    }
  }

  absl::Status DeleteUnused(const std::string& hash) {
    FITD_ASSIGN_OR_RETURN(const SqlRows unused,
                          catalog_.TransactToFree([&](Transaction& transaction) {
                            return UnlistUnused(transaction, hash);
                          }));
    for (const SqlRow& row : unused) cache_.Forget(row[1].text);
    return DeleteObjects(FirstCells(unused));
  }

  // What the storage does not take now is tried again until it does, or else left to Sweep().
  absl::Status DeleteObjects(std::vector<std::string> objects) {
    absl::Status status;
    while (!objects.empty() && (status = objects_->Delete(objects.back())).ok()) objects.pop_back();
    const std::lock_guard lock(mutex_);
    undeleted_.insert(undeleted_.end(), objects.begin(), objects.end());
    return status;
  }

  absl::Status RetryDeletions() {
    if (has_failed_to_collect_.exchange(false)) Collect("");
    std::unique_lock lock(mutex_);
    std::vector<std::string> objects = std::exchange(undeleted_, {});
    lock.unlock();
    return DeleteObjects(std::move(objects));
  }

  // A copy that is dropped while its blob is about to be enlisted is simply fetched again.
  absl::Status DropDeletedCopies() {
    FITD_ASSIGN_OR_RETURN(const SqlRows home, catalog_.Query("SELECT deletions FROM blob_home"));
    if (home.empty() || home[0][0].integer == known_deletions_) return absl::OkStatus();
    const std::vector<std::string> copies = cache_.Hashes();
    FITD_ASSIGN_OR_RETURN(const SqlRows rows, catalog_.Query("SELECT hash FROM blob_objects"));
    const std::vector<std::string> hashes = FirstCells(rows);
    const std::set<std::string_view> listed(hashes.begin(), hashes.end());
    for (const std::string& hash : copies) {
      if (!listed.contains(hash)) cache_.Forget(hash);
    }
    known_deletions_ = home[0][0].integer;
    return absl::OkStatus();
  }

  absl::Status DeleteUnlessListed(const std::string& object) {
    constexpr char kFind[] = "SELECT 1 FROM blob_objects WHERE object = ?1";
    FITD_ASSIGN_OR_RETURN(SqlRows listed, catalog_.Query(kFind, {object}));
    // Asking as a writer waits for a commit whose answer was lost.
    if (listed.empty()) {
      FITD_ASSIGN_OR_RETURN(listed, catalog_.Change(kFind, {object}));
    }
    return listed.empty() ? DeleteObjects({object}) : absl::OkStatus();
  }

  const std::unique_ptr<ObjectStore> objects_;
  BlobCache cache_;
  Catalog& catalog_;
  int64_t known_deletions_ = -1;
  std::atomic<bool> has_failed_to_collect_ = false;
  std::mutex mutex_;
  std::vector<std::string> undeleted_;
  std::jthread upkeep_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<BlobStore>> OpenSharedBlobs(std::unique_ptr<ObjectStore> objects,
                                                           const std::string& folder,
                                                           size_t cache_bytes, Catalog& catalog) {
  auto blobs = std::make_unique<SharedBlobs>(std::move(objects), folder, cache_bytes, catalog);
  FITD_RETURN_IF_ERROR(blobs->Open());
  return blobs;
}

}  // namespace fitd
