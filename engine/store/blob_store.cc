#include "engine/store/blob_store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/sha.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <random>

namespace fitd {
namespace {

absl::StatusOr<std::string> HashOf(const File& file) {
  FITD_ASSIGN_OR_RETURN(const auto mapped, MappedFile::Map(file));
  const std::string_view bytes = mapped->bytes();
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.begin()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::pair<int64_t, int64_t> StampOf(const File& file) {
  struct stat info{};
  fstat(file.descriptor(), &info);
  return {info.st_size, info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec};
}

std::vector<std::string> NamesIn(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    names.push_back(entry.path().filename());
  }
  return names;
}

}  // namespace

Draft::~Draft() {
  if (file_.descriptor() >= 0) unlink(file_.path().c_str());
}

BlobStore::BlobStore(const std::string& folder, IsUsed is_used)
    : blobs_(folder + "/blobs"), drafts_(folder + "/drafts"), is_used_(std::move(is_used)) {}

absl::StatusOr<std::unique_ptr<BlobStore>> BlobStore::Open(const std::string& folder,
                                                           IsUsed is_used) {
  auto store = std::make_unique<BlobStore>(folder, std::move(is_used));
  FITD_RETURN_IF_ERROR(CreateFolders(store->blobs_));
  FITD_RETURN_IF_ERROR(CreateFolders(store->drafts_));
  FITD_RETURN_IF_ERROR(SyncFolder(folder));
  // Only names that fitd itself gives: the folder may have been in use for something else.
  const auto is_hex = [](const std::string& name, size_t digits) {
    return name.size() == digits && name.find_first_not_of("0123456789abcdef") == std::string::npos;
  };
  for (const std::string& name : NamesIn(store->drafts_)) {
    if (is_hex(name, 16)) unlink((store->drafts_ + "/" + name).c_str());
  }
  for (const std::string& name : NamesIn(store->blobs_)) {
    if (is_hex(name, size_t{2} * SHA256_DIGEST_LENGTH)) store->Collect(name);
  }
  return store;
}

absl::StatusOr<Draft> BlobStore::NewDraft() const {
  FITD_ASSIGN_OR_RETURN(File file,
                        File::Open(drafts_ + "/" + RandomId(), O_RDWR | O_CREAT | O_EXCL));
  return Draft(std::move(file));
}

absl::StatusOr<Blob> BlobStore::Publish(Draft draft) {
  const File& file = draft.file();
  // The disk can write while the processor hashes.
  sync_file_range(file.descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
  FITD_ASSIGN_OR_RETURN(const std::string hash, HashOf(file));
  FITD_RETURN_IF_ERROR(file.Sync());
  const Stamp stamp = StampOf(file);
  Blob blob{hash, static_cast<size_t>(stamp.first), Pin(hash)};
  if (rename(file.path().c_str(), PathOf(hash).c_str()) != 0) {
    return SystemError("rename", file.path());
  }
  FITD_RETURN_IF_ERROR(SyncFolder(blobs_));
  const std::lock_guard lock(mutex_);
  verified_[hash] = stamp;
  return blob;
}

absl::StatusOr<std::string> BlobStore::VerifiedPath(const std::string& hash) {
  const std::string path = PathOf(hash);
  const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
  if (!file.ok() && access(path.c_str(), F_OK) != 0) {
    return Error(reason::kDamagedFile, "its file {} is missing", path);
  }
  FITD_RETURN_IF_ERROR(file.status());
  const Stamp stamp = StampOf(*file);
  {
    const std::lock_guard lock(mutex_);
    const auto known = verified_.find(hash);
    if (known != verified_.end() && known->second == stamp) return path;
  }
  FITD_ASSIGN_OR_RETURN(const std::string actual, HashOf(*file));
  if (actual != hash) return Error(reason::kDamagedFile, "its file {} is damaged", path);
  const std::lock_guard lock(mutex_);
  verified_[hash] = stamp;
  return path;
}

std::shared_ptr<const void> BlobStore::Pin(const std::string& hash) {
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

void BlobStore::Collect(const std::string& hash) {
  // Held throughout, so that nobody publishes the same bytes between the check and the deletion.
  const std::lock_guard lock(mutex_);
  if (pins_.contains(hash) || is_used_(hash)) return;
  if (keepers_ > 0) {
    postponed_.insert(hash);
    return;
  }
  unlink(PathOf(hash).c_str());
  verified_.erase(hash);
}

std::shared_ptr<const void> BlobStore::KeepAll() {
  const std::lock_guard lock(mutex_);
  ++keepers_;
  return {this, [this](const void*) {
            std::set<std::string> due;
            {
              const std::lock_guard releasing(mutex_);
              if (--keepers_ == 0) due.swap(postponed_);
            }
            for (const std::string& hash : due) Collect(hash);
          }};
}

std::string RandomId() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace fitd
