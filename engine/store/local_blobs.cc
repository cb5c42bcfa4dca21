#include <fcntl.h>

#include <set>

#include "engine/store/blob_store.h"
#include "engine/store/digest.h"

namespace fitd {
namespace {

class LocalBlobs final : public BlobStore {
 public:
  LocalBlobs(const std::string& folder, Catalog& catalog)
      : folder_(folder, "blobs"), catalog_(catalog) {}

  absl::Status Open() {
    FITD_ASSIGN_OR_RETURN(const std::vector<std::string> hashes, folder_.Open());
    for (const std::string& hash : hashes) Collect(hash);
    return absl::OkStatus();
  }

  absl::StatusOr<TempBlob> NewTempBlob() const override { return folder_.NewTempBlob(); }

  absl::StatusOr<Blob> Publish(const TempBlob& temp_blob) override {
    // The disk can write while the processor hashes.
    sync_file_range(temp_blob.file().descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
    FITD_ASSIGN_OR_RETURN(const std::string hash, temp_blob.Hash());
    FITD_RETURN_IF_ERROR(temp_blob.file().Sync());
    Blob blob{.hash = hash, .pin = Pin(hash)};
    FITD_RETURN_IF_ERROR(folder_.Adopt(temp_blob, hash));
    FITD_RETURN_IF_ERROR(folder_.Sync());
    FITD_ASSIGN_OR_RETURN(blob.size, folder_.Verify(hash));
    return blob;
  }

  absl::StatusOr<BlobFile> Fetch(const std::string& hash) override {
    FITD_RETURN_IF_ERROR(folder_.Verify(hash).status());
    return BlobFile{folder_.PathOf(hash)};
  }

  absl::StatusOr<std::string> ObjectOf(const std::string& hash) override { return "blobs/" + hash; }
  std::string NewScratchObject() const override { return "drafts/" + RandomId(); }

  void Collect(const std::string& hash) override {
    // Held throughout, so that nobody publishes the same bytes between the check and the deletion.
    const std::lock_guard lock(mutex_);
    if (pins_.contains(hash)) return;
    const auto uses = catalog_.Query("SELECT 1 FROM used_blobs WHERE hash = ?1 LIMIT 1", {hash});
    if (!uses.ok() || !uses->empty()) return;
    if (keepers_ > 0) {
      postponed_.insert(hash);
    } else {
      folder_.Remove(hash);
    }
  }

  absl::StatusOr<std::shared_ptr<const void>> KeepAll() override {
    const std::lock_guard lock(mutex_);
    ++keepers_;
    return std::shared_ptr<const void>(this, [this](const void*) {
      std::set<std::string> due;
      {
        const std::lock_guard releasing(mutex_);
        if (--keepers_ == 0) due.swap(postponed_);
      }
      for (const std::string& hash : due) Collect(hash);
    });
  }

 private:
  std::shared_ptr<const void> Pin(const std::string& hash) {
    const std::lock_guard lock(mutex_);
    ++pins_[hash];
    return {this, [this, hash](const void*) {
              {
                const std::lock_guard unpinning(mutex_);
                if (--pins_[hash] == 0) pins_.erase(hash);
              }
              Collect(hash);
            }};
  }

  BlobFolder folder_;
  Catalog& catalog_;
  std::mutex mutex_;
  std::map<std::string, int> pins_;
  int keepers_ = 0;
  std::set<std::string> postponed_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<BlobStore>> OpenLocalBlobs(const std::string& folder,
                                                          Catalog& catalog) {
  auto blobs = std::make_unique<LocalBlobs>(folder, catalog);
  FITD_RETURN_IF_ERROR(blobs->Open());
  return blobs;
}

}  // namespace fitd
