#include "engine/base/mapped_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace fitd {
namespace {

constexpr size_t kEvictedChunkBytes = size_t{4} << 20;
// Fewer are not worth a system call.
constexpr size_t kLeastEvictedBytes = size_t{64} << 10;
// Touching one page may map its neighbours, up to a huge page of them.
constexpr size_t kHugePageBytes = size_t{2} << 20;

struct Mappings {
  std::mutex mutex;
  std::map<const std::byte*, size_t> sizes;
};

Mappings& AllMappings() {
  static auto& mappings = *new Mappings;
  return mappings;
}

}  // namespace

void* MapFile(int descriptor, size_t bytes, bool writable) {
  void* start = mmap(nullptr, bytes, writable ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED,
                     descriptor, 0);
  if (start == MAP_FAILED) return nullptr;
  auto& [mutex, sizes] = AllMappings();
  const std::lock_guard lock(mutex);
  sizes[static_cast<const std::byte*>(start)] = bytes;
  return start;
}

bool UnmapFile(const void* start) {
  auto& [mutex, sizes] = AllMappings();
  std::unique_lock lock(mutex);
  const auto mapping = sizes.extract(static_cast<const std::byte*>(start));
  lock.unlock();
  if (mapping) munmap(const_cast<void*>(start), mapping.mapped());
  return !mapping.empty();
}

void Evict(std::span<const std::byte> bytes) {
  if (bytes.size() < kLeastEvictedBytes) return;
  auto& [mutex, sizes] = AllMappings();
  std::unique_lock lock(mutex);
  const auto after = sizes.upper_bound(bytes.data());
  if (after == sizes.begin()) return;
  const auto [start, size] = *std::prev(after);
  // The caller's bytes keep the mapping alive.
  lock.unlock();
  if (!std::less()(bytes.data(), start + size)) return;
  const auto offset = static_cast<size_t>(bytes.data() - start);
  const size_t begin =
      std::max<size_t>(offset / kHugePageBytes, 1) * kHugePageBytes - kHugePageBytes;
  madvise(const_cast<std::byte*>(start) + begin, std::min(offset + bytes.size(), size) - begin,
          MADV_DONTNEED);
}

absl::Status ForEachChunkOf(std::string_view bytes,
                            absl::FunctionRef<absl::Status(std::string_view)> take) {
  for (size_t at = 0; at < bytes.size(); at += kEvictedChunkBytes) {
    const std::string_view piece = bytes.substr(at, kEvictedChunkBytes);
    FITD_RETURN_IF_ERROR(take(piece));
    Evict(piece);
  }
  return absl::OkStatus();
}

}  // namespace fitd
