#include "engine/store/blob_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "engine/base/mapped_memory.h"
#include "engine/base/parallel.h"
#include "engine/store/digest.h"

namespace fitd {
namespace {

constexpr size_t kTempNameDigits = 16;
constexpr size_t kHashDigits = 64;

absl::StatusOr<std::string> HashOf(const File& file) {
  FITD_ASSIGN_OR_RETURN(const auto mapped, MappedFile::Map(file));
  return Sha256(mapped->bytes());
}

std::pair<int64_t, int64_t> StampOf(const File& file) {
  struct stat info{};
  fstat(file.descriptor(), &info);
  return {info.st_size, info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec};
}

// Only names that fitd itself gives: the folder may have been in use for something else.
std::vector<std::string> OwnNamesIn(const std::string& folder, size_t digits) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    // SQLite puts files such as NAME-wal beside a temporary blob that is a catalog.
    const std::string stem = name.substr(0, name.find('-'));
    if (stem.size() == digits && stem.find_first_not_of("0123456789abcdef") == std::string::npos) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace

TempBlob::~TempBlob() {
  if (file_.descriptor() >= 0) unlink(file_.path().c_str());
}

absl::Status TempBlob::Append(std::string_view bytes) {
  constexpr size_t kLeastSharedBytes = size_t{512} << 10;
  return ForEachChunkOf(bytes, [&](std::string_view chunk) {
    // Hashing takes about as long as writing, so another thread does one of them.
    absl::Status written;
    ParallelBlocks(2, chunk.size() < kLeastSharedBytes ? 2 : 1, [&](size_t begin, size_t end) {
      if (begin == 0) appended_.Add(chunk);
      if (end == 2) written = Write(chunk);
    });
    return written;
  });
}

// The disk starts on each full stretch at once, which leaves little for the sync at the end.
absl::Status TempBlob::Write(std::string_view bytes) {
  constexpr size_t kBytesPerWriteback = size_t{8} << 20;
  FITD_RETURN_IF_ERROR(file_.Write(bytes));
  const size_t begin = appended_bytes_ / kBytesPerWriteback * kBytesPerWriteback;
  appended_bytes_ += bytes.size();
  if (appended_bytes_ - begin >= kBytesPerWriteback)
    sync_file_range(file_.descriptor(), static_cast<off_t>(begin), kBytesPerWriteback,
                    SYNC_FILE_RANGE_WRITE);
  return absl::OkStatus();
}

absl::StatusOr<std::string> TempBlob::Hash() const {
  // Some are written through their file instead.
  if (std::cmp_equal(StampOf(file_).first, appended_bytes_)) return appended_.DigestSoFar();
  return HashOf(file_);
}

BlobFolder::BlobFolder(const std::string& parent, const std::string& name)
    : parent_(parent), blobs_(parent + "/" + name), temp_folder_(parent + "/drafts") {}

absl::StatusOr<std::vector<std::string>> BlobFolder::Open() {
  FITD_RETURN_IF_ERROR(CreateFolders(blobs_));
  FITD_RETURN_IF_ERROR(CreateFolders(temp_folder_));
  FITD_RETURN_IF_ERROR(SyncFolder(parent_));
  for (const std::string& name : OwnNamesIn(temp_folder_, kTempNameDigits)) {
    unlink((temp_folder_ + "/" + name).c_str());
  }
  return OwnNamesIn(blobs_, kHashDigits);
}

absl::StatusOr<TempBlob> BlobFolder::NewTempBlob() const {
  FITD_ASSIGN_OR_RETURN(File file,
                        File::Open(temp_folder_ + "/" + RandomId(), O_RDWR | O_CREAT | O_EXCL));
  return TempBlob(std::move(file));
}

absl::Status BlobFolder::Adopt(const TempBlob& temp_blob, const std::string& hash) {
  const File& file = temp_blob.file();
  if (rename(file.path().c_str(), PathOf(hash).c_str()) != 0) {
    return SystemError("rename", file.path());
  }
  const std::lock_guard lock(mutex_);
  verified_[hash] = StampOf(file);
  return absl::OkStatus();
}

absl::StatusOr<size_t> BlobFolder::Verify(const std::string& hash) {
  const std::string path = PathOf(hash);
  const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
  if (!file.ok() && access(path.c_str(), F_OK) != 0 && errno == ENOENT) {
    return Error(reason::kDamagedFile, "its file {} is missing", path);
  }
  FITD_RETURN_IF_ERROR(file.status());
  const Stamp stamp = StampOf(*file);
  {
    const std::lock_guard lock(mutex_);
    const auto known = verified_.find(hash);
    if (known != verified_.end() && known->second == stamp) return stamp.first;
  }
  FITD_ASSIGN_OR_RETURN(const std::string actual, HashOf(*file));
  if (actual != hash) return Error(reason::kDamagedFile, "its file {} is damaged", path);
  const std::lock_guard lock(mutex_);
  verified_[hash] = stamp;
  return stamp.first;
}

void BlobFolder::Remove(const std::string& hash) {
  unlink(PathOf(hash).c_str());
  const std::lock_guard lock(mutex_);
  verified_.erase(hash);
}

}  // namespace fitd
