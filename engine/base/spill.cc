#include "engine/base/spill.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <atomic>

#include "engine/base/buffer.h"
#include "engine/base/mapped_memory.h"

namespace fitd {
namespace {

// Less is not worth a file, and is not counted.
constexpr size_t kLeastSpilledBytes = size_t{16} << 10;
// Larger arrays leave a quarter of the budget to the small ones, which come and go with each block.
constexpr size_t kSmallArrayBytes = size_t{2} << 20;
constexpr size_t kMaxSpooledInMemory = size_t{4} << 20;
constexpr size_t kMaxDiskMargin = size_t{256} << 20;

struct SpillArea {
  std::string folder;
  size_t budget_bytes = 0;
  std::atomic<size_t> used_bytes = 0;
};

SpillArea& TheSpillArea() {
  static auto& area = *new SpillArea;
  return area;
}

absl::StatusOr<File> NamelessFile(const std::string& folder) {
  std::string path = folder + "/spill.XXXXXX";
  File file(mkostemp(path.data(), O_CLOEXEC), "a temporary file in " + folder);
  if (file.descriptor() < 0) return SystemError("create", file.path());
  unlink(path.c_str());
  return file;
}

// One table must not take the last of the disk from the catalog and from all other callers.
absl::Status CheckDiskRoom(const File& file, size_t bytes) {
  struct statvfs disk{};
  if (fstatvfs(file.descriptor(), &disk) != 0) return SystemError("measure", file.path());
  const size_t margin = std::min(disk.f_blocks * disk.f_frsize / 20, kMaxDiskMargin);
  if (bytes + margin <= disk.f_bavail * disk.f_frsize) return absl::OkStatus();
  return Error(reason::kDiskFull,
               "the server's disk has too little room to read this table; free some, or send "
               "fewer rows");
}

absl::StatusOr<void*> MapNewFile(const std::string& folder, size_t bytes) {
  FITD_ASSIGN_OR_RETURN(const File file, NamelessFile(folder));
  FITD_RETURN_IF_ERROR(CheckDiskRoom(file, bytes));
  // Writing to a mapped hole on a full disk would end the process.
  errno = posix_fallocate(file.descriptor(), 0, static_cast<off_t>(bytes));
  if (errno != 0) return SystemError("extend", file.path());
  void* memory = MapFile(file.descriptor(), bytes, /*writable=*/true);
  if (memory == nullptr) return SystemError("map", file.path());
  return memory;
}

}  // namespace

void SpillToDisk(std::string folder, size_t budget_bytes) {
  TheSpillArea().folder = std::move(folder);
  TheSpillArea().budget_bytes = budget_bytes;
}

void* AllocateSpillable(size_t bytes) {
  if (bytes < kLeastSpilledBytes) return ::operator new(bytes);
  auto& [folder, budget, used] = TheSpillArea();
  if (folder.empty() || used + bytes <= (bytes < kSmallArrayBytes ? budget : budget / 4 * 3)) {
    void* memory = AllocateBuffer(bytes).release();
    used += bytes;
    return memory;
  }
  const absl::StatusOr<void*> memory = MapNewFile(folder, bytes);
  if (!memory.ok()) throw SpillFailure(memory.status());
  return *memory;
}

void FreeSpillable(void* memory, size_t bytes) {
  if (bytes < kLeastSpilledBytes) return ::operator delete(memory);
  if (UnmapFile(memory)) return;
  FreeBuffer{bytes}(memory);
  TheSpillArea().used_bytes -= bytes;
}

std::unique_ptr<void, FreeBuffer> AllocateSpillableBuffer(size_t bytes) {
  if (bytes < kLeastSpilledBytes) return AllocateBuffer(bytes);
  return {AllocateSpillable(bytes), FreeBuffer{bytes, FreeSpillable}};
}

absl::Status Spool::Append(std::string_view text) {
  if (!file_) {
    const std::string& folder = TheSpillArea().folder;
    if (folder.empty() || text_.size() + text.size() <= kMaxSpooledInMemory) {
      text_ += text;
      return absl::OkStatus();
    }
    FITD_ASSIGN_OR_RETURN(File file, NamelessFile(folder));
    FITD_RETURN_IF_ERROR(file_.emplace(std::move(file)).Write(std::exchange(text_, {})));
  }
  FITD_RETURN_IF_ERROR(CheckDiskRoom(*file_, text.size()));
  return file_->Write(text);
}

absl::StatusOr<std::string_view> Spool::Finish() {
  if (!file_) return text_;
  FITD_ASSIGN_OR_RETURN(mapped_, MappedFile::Map(*file_));
  return mapped_->bytes();
}

}  // namespace fitd
