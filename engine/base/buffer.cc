#include "engine/base/buffer.h"

#include <sys/mman.h>

#include <new>

namespace fitd {
namespace {

constexpr size_t kMappedFrom = size_t{2} << 20;
constexpr std::align_val_t kCacheLine{64};

}  // namespace

std::unique_ptr<void, FreeBuffer> AllocateBuffer(size_t bytes) {
  if (bytes < kMappedFrom) return {::operator new(bytes, kCacheLine), FreeBuffer{bytes}};
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint.
  return {memory, FreeBuffer{bytes}};
}

void FreeBuffer::operator()(void* memory) const {
  if (release != nullptr) {
    release(memory, bytes);
  } else if (bytes < kMappedFrom) {
    ::operator delete(memory, kCacheLine);
  } else {
    munmap(memory, bytes);
  }
}

}  // namespace fitd
