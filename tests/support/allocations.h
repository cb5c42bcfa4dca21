// Counts the calls of operator new in the whole process. Include it in one source of a program.
#pragma once

#include <atomic>
#include <cstdlib>
#include <new>

namespace fitd {
inline std::atomic<size_t> allocations = 0;
// Once `allocations` reaches it, they fail.
inline std::atomic<size_t> allocation_limit = SIZE_MAX;
}  // namespace fitd

// NOLINTBEGIN(misc-definitions-in-headers): a replacement cannot be inline.
[[gnu::noinline]] void* operator new(size_t size) {
  void* memory = fitd::allocations++ < fitd::allocation_limit ? std::malloc(size + 1) : nullptr;
  return memory != nullptr ? memory : throw std::bad_alloc();
}
[[gnu::noinline]] void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size + 1);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}
// NOLINTEND(misc-definitions-in-headers)
