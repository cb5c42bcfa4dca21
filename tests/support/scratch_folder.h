#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace fitd {

// An empty folder that is deleted with this object.
class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "fitd-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) std::abort();
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

  // The number of files in one of its folders.
  std::ptrdiff_t CountFiles(const std::string& folder) const {
    return std::distance(std::filesystem::directory_iterator(path_ + "/" + folder), {});
  }

 private:
  std::string path_;
};

}  // namespace fitd
