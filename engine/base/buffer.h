#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace fitd {

struct FreeBuffer {
  size_t bytes = 0;
  void (*release)(void*, size_t) = nullptr;  // Null if it came from AllocateBuffer().
  void operator()(void* memory) const;
};
std::unique_ptr<void, FreeBuffer> AllocateBuffer(size_t bytes);

// An uninitialized array on a cache-line boundary. A large one asks for huge pages and goes back to
// the system when freed: a job is a fresh process, where page faults can cost more than the sums.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(size_t size) : memory_(AllocateBuffer(size * sizeof(T))) {}
  explicit Buffer(std::unique_ptr<void, FreeBuffer> memory) : memory_(std::move(memory)) {}

  size_t size() const { return memory_ ? memory_.get_deleter().bytes / sizeof(T) : 0; }
  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }
  std::span<T> span() { return {data(), size()}; }
  std::span<const T> span() const { return {data(), size()}; }

 private:
  std::unique_ptr<void, FreeBuffer> memory_{nullptr, FreeBuffer{0}};
};

// The memory that some vectors take for their elements.
template <typename... Vectors>
size_t BytesOf(const Vectors&... vectors) {
  return (... + (vectors.capacity() * sizeof(typename Vectors::value_type)));
}

}  // namespace fitd
