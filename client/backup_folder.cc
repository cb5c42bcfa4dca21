#include "client/backup_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "client/make_error.h"

namespace fitd::client {
namespace {

constexpr std::string_view kCatalog = "catalog.sqlite";
constexpr std::string_view kBlobs = "blobs/";

// The server chooses the names, and must not be able to write anywhere else.
bool BelongsInBackup(std::string_view name) {
  return name == kCatalog ||
         (name.starts_with(kBlobs) && name.size() > kBlobs.size() &&
          name.find_first_not_of("0123456789abcdef", kBlobs.size()) == std::string_view::npos);
}

absl::Status Sync(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int error = descriptor >= 0 && fsync(descriptor) == 0 ? 0 : errno;
  if (descriptor >= 0) close(descriptor);
  return error == 0 ? absl::OkStatus() : FileError("write", Quoted(path), error);
}

}  // namespace

BackupFolder::~BackupFolder() {
  std::error_code ignored;
  if (!draft_.empty()) std::filesystem::remove_all(draft_, ignored);
}

absl::Status BackupFolder::Open() {
  while (path_.ends_with('/') && path_.size() > 1) path_.pop_back();
  if (path_.empty() || access(path_.c_str(), F_OK) == 0) {
    return FileError("create", Quoted(path_), path_.empty() ? EINVAL : EEXIST);
  }
  std::string draft = path_ + ".partXXXXXX";
  if (mkdtemp(draft.data()) == nullptr) return FileError("create", Quoted(path_));
  draft_ = draft;
  return mkdir((draft_ / kBlobs).c_str(), 0777) == 0 ? absl::OkStatus()
                                                     : FileError("create", Quoted(path_));
}

absl::Status BackupFolder::Take(const v1::BackupResponse& piece) {
  if (piece.has_warning()) {
    summary_.warnings.push_back(piece.warning());
    return absl::OkStatus();
  }
  if (!BelongsInBackup(piece.path())) return absl::InternalError("the backup is not a fitd backup");
  if (piece.path() != file_name_) {
    if (absl::Status status = CloseFile(); !status.ok()) return status;
    file_name_ = piece.path();
    file_.open(draft_ / file_name_, std::ios::binary);
    ++summary_.files;
  }
  summary_.bytes += std::ssize(piece.content());
  return file_ << piece.content() ? absl::OkStatus() : FileError("write", Quoted(path_));
}

absl::Status BackupFolder::CloseFile() {
  if (!file_.is_open()) return absl::OkStatus();
  file_.close();
  return file_ ? Sync(draft_ / file_name_) : FileError("write", Quoted(path_));
}

absl::StatusOr<BackupSummary> BackupFolder::Finish() {
  if (file_name_ != kCatalog) return absl::InternalError("the backup ended without its catalog");
  absl::Status status = CloseFile();
  status.Update(Sync(draft_ / kBlobs));
  status.Update(Sync(draft_));
  if (!status.ok()) return status;
  if (std::rename(draft_.c_str(), path_.c_str()) != 0) return FileError("create", Quoted(path_));
  draft_.clear();
  status = Sync(std::filesystem::path(path_) / "..");
  if (!status.ok()) return status;
  return summary_;
}

}  // namespace fitd::client
