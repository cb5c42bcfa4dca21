// Not for users, who have client.h.
#pragma once

#include <filesystem>
#include <fstream>

#include "fitd/client.h"

namespace fitd::client {

// A backup as it arrives. It gets its final name only once it is complete and on disk.
class BackupFolder {
 public:
  explicit BackupFolder(std::string path) : path_(std::move(path)) {}
  ~BackupFolder();

  absl::Status Open();
  absl::Status Take(const v1::BackupResponse& piece);
  absl::StatusOr<BackupSummary> Finish();

 private:
  absl::Status CloseFile();

  std::string path_;
  std::filesystem::path draft_;  // Empty unless there is one to remove.
  std::string file_name_;
  std::ofstream file_;
  BackupSummary summary_;
};

}  // namespace fitd::client
