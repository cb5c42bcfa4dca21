#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "engine/store/blob_folder.h"
#include "engine/store/digest.h"
#include "engine/store/object_store.h"

namespace fitd {
namespace {

class FolderObjects final : public ObjectStore {
 public:
  explicit FolderObjects(std::string folder) : folder_(std::move(folder)) {}

  std::string location() const override { return folder_; }

  absl::Status Put(const std::string& name, std::string_view bytes) override {
    const std::filesystem::path path = PathOf(name);
    FITD_RETURN_IF_ERROR(CreateFolders(path.parent_path()));
    // With the object's name at its start, a file that a crash leaves is swept like the object.
    FITD_ASSIGN_OR_RETURN(File file,
                          File::Open(PathOf(name + "-" + RandomId()), O_WRONLY | O_CREAT | O_EXCL));
    TempBlob temp_blob(std::move(file));
    FITD_RETURN_IF_ERROR(temp_blob.file().Write(bytes));
    FITD_RETURN_IF_ERROR(temp_blob.file().Sync());
    if (rename(temp_blob.file().path().c_str(), path.c_str()) != 0) {
      return SystemError("rename", temp_blob.file().path());
    }
    FITD_RETURN_IF_ERROR(SyncFolder(path.parent_path()));
    return SyncFolder(folder_);
  }

  // By read(), since a mapped file that another machine deletes would end this process.
  absl::StatusOr<bool> Get(const std::string& name, const File& file) override {
    const File source(open(PathOf(name).c_str(), O_RDONLY | O_CLOEXEC), PathOf(name));
    if (source.descriptor() < 0 && errno == ENOENT) return false;
    if (source.descriptor() < 0) return SystemError("open", source.path());
    std::vector<char> buffer(size_t{1} << 20);
    for (;;) {
      const ssize_t size = read(source.descriptor(), buffer.data(), buffer.size());
      if (size < 0) return SystemError("read", source.path());
      if (size == 0) return true;
      FITD_RETURN_IF_ERROR(file.Write({buffer.data(), static_cast<size_t>(size)}));
    }
  }

  // Only ranks call this, and a job survives the end of one.
  absl::StatusOr<ObjectBytes> GetRange(const std::string& name, size_t offset,
                                       size_t size) override {
    FITD_ASSIGN_OR_RETURN(const auto mapped, MappedFile::Open(PathOf(name)));
    if (offset + size > mapped->bytes().size())
      return Error(reason::kDamagedFile, "the file {} is too short", PathOf(name));
    return ObjectBytes{mapped->bytes().substr(offset, size), mapped};
  }

  absl::Status Delete(const std::string& name) override {
    const std::string path = PathOf(name);
    return unlink(path.c_str()) == 0 || errno == ENOENT ? absl::OkStatus()
                                                        : SystemError("delete", path);
  }

  absl::StatusOr<std::vector<std::string>> List(const std::string& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(PathOf(folder), error), end;
         !error && entry != end; entry.increment(error)) {
      names.push_back(folder + entry->path().filename().string());
    }
    errno = error.value();
    if (error && errno != ENOENT) return SystemError("list", folder_);
    return names;
  }

 private:
  std::string PathOf(const std::string& name) const { return folder_ + "/" + name; }

  const std::string folder_;
};

}  // namespace

std::unique_ptr<ObjectStore> OpenFolderObjects(const std::string& folder) {
  return std::make_unique<FolderObjects>(folder);
}

}  // namespace fitd
