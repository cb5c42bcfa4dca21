// Room for what grows with a table. All of it, in the whole process, shares one budget of memory,
// and past that lives in mapped files. So a table may be larger than memory.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/base/file.h"

namespace fitd {

// Until this is called, and with an empty `folder`, there is no budget and nothing spills. The
// files have no names, so a crash leaves none. Call it before any thread reads a table.
void SpillToDisk(std::string folder, size_t budget_bytes);

// Thrown where spilling fails, as std::bad_alloc is where allocating does.
struct SpillFailure : std::bad_alloc {
  explicit SpillFailure(absl::Status cause) : status(std::move(cause)) {}

  absl::Status status;
};

// Returns what `work` does, a Status or StatusOr, or else why it found no room.
template <typename Work>
std::invoke_result_t<Work> UnlessOutOfRoom(Work work) {
  try {
    return work();
  } catch (const SpillFailure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return Error(reason::kOutOfMemory, "the server has too little memory for this request");
  }
}

void* AllocateSpillable(size_t bytes);
void FreeSpillable(void* memory, size_t bytes);

template <typename T>
struct SpillAllocator {
  using value_type = T;

  SpillAllocator() = default;
  template <typename Other>
  explicit SpillAllocator(SpillAllocator<Other> /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(AllocateSpillable(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) { FreeSpillable(memory, count * sizeof(T)); }
  bool operator==(const SpillAllocator&) const = default;
};

template <typename T>
using SpillVector = std::vector<T, SpillAllocator<T>>;
using SpillString = std::basic_string<char, std::char_traits<char>, SpillAllocator<char>>;

// Uninitialized, so that no page is touched before it is needed.
template <typename T>
std::shared_ptr<T[]> MakeSpillArray(size_t count) {
  return {SpillAllocator<T>().allocate(count),
          [count](T* memory) { SpillAllocator<T>().deallocate(memory, count); }};
}

std::unique_ptr<void, FreeBuffer> AllocateSpillableBuffer(size_t bytes);

template <typename T>
Buffer<T> SpillBuffer(size_t size) {
  return Buffer<T>(AllocateSpillableBuffer(size * sizeof(T)));
}

// Text of unknown length that is written once and then read. Unlike a SpillString, it is never
// copied to grow.
class Spool {
 public:
  absl::Status Append(std::string_view text);
  // All of the text, which lasts as long as the spool. Nothing may be appended afterwards.
  absl::StatusOr<std::string_view> Finish();

 private:
  std::string text_;
  std::optional<File> file_;
  std::shared_ptr<const MappedFile> mapped_;
};

}  // namespace fitd
