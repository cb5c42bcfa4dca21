// Named, typed arrays in one run of bytes: the body of model files and of stored tables.
// docs/compatibility/model-file.md gives the layout. Reading runs no code and copies nothing.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"

namespace fitd {

// The number stored for each element type. These are part of the format.
template <typename T>
inline constexpr uint32_t kArchiveType = 0;
// clang-format off
template <> inline constexpr uint32_t kArchiveType<char> = 1;
template <> inline constexpr uint32_t kArchiveType<uint8_t> = 2;
template <> inline constexpr uint32_t kArchiveType<uint16_t> = 3;
template <> inline constexpr uint32_t kArchiveType<int32_t> = 4;
template <> inline constexpr uint32_t kArchiveType<uint32_t> = 5;
template <> inline constexpr uint32_t kArchiveType<int64_t> = 6;
template <> inline constexpr uint32_t kArchiveType<uint64_t> = 7;
template <> inline constexpr uint32_t kArchiveType<float> = 8;
template <> inline constexpr uint32_t kArchiveType<double> = 9;
// clang-format on

template <typename T>
concept Archivable = kArchiveType<T> != 0;

// A handle: copies and sections add to the same archive.
class ArchiveWriter {
 public:
  ArchiveWriter();

  // A writer whose names all start with "`name`/".
  ArchiveWriter Section(std::string_view name) const;

  template <Archivable T>
  void Put(std::string_view name, std::span<const T> values) {
    Add(name, kArchiveType<T>, AsBytes(values), /*copy=*/true);
  }
  template <Archivable T>
  void Put(std::string_view name, const std::vector<T>& values) {
    Put(name, std::span<const T>(values));
  }
  template <Archivable T>
  void PutScalar(std::string_view name, T value) {
    Put(name, std::span<const T>(&value, 1));
  }
  void PutText(std::string_view name, std::string_view text) {
    Put(name, std::span<const char>(text));
  }
  void PutStrings(std::string_view name, std::span<const std::string> strings);

  // Put() without the copy: `values` must live until the archive has been written.
  template <Archivable T>
  void Borrow(std::string_view name, std::span<const T> values) {
    Add(name, kArchiveType<T>, AsBytes(values), /*copy=*/false);
  }

  // Hands the bytes to `sink` piece by piece, and stops at its first error.
  absl::Status WriteTo(absl::FunctionRef<absl::Status(std::string_view)> sink) const;
  std::string Bytes() const;

 private:
  struct Entry;

  template <typename T>
  static std::string_view AsBytes(std::span<const T> values) {
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
  }
  void Add(std::string_view name, uint32_t type, std::string_view bytes, bool copy);

  std::shared_ptr<std::vector<Entry>> entries_;
  std::string prefix_;
};

// Views into bytes that the caller keeps alive. A missing name, another type or another size is a
// DAMAGED_FILE error; checking what the values mean is the caller's job.
class ArchiveReader {
 public:
  // `bytes` must start on an 8-byte boundary.
  static absl::StatusOr<ArchiveReader> Open(std::string_view bytes);

  ArchiveReader Section(std::string_view name) const;
  bool Has(std::string_view name) const;

  template <Archivable T>
  absl::StatusOr<std::span<const T>> Get(std::string_view name) const {
    FITD_ASSIGN_OR_RETURN(const std::string_view bytes, Find(name, kArchiveType<T>, sizeof(T)));
    return std::span(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
  }
  template <Archivable T>
  absl::StatusOr<std::span<const T>> Get(std::string_view name, size_t size) const {
    FITD_ASSIGN_OR_RETURN(const std::span<const T> values, Get<T>(name));
    if (values.size() != size) return Damaged(name, "has the wrong size");
    return values;
  }
  template <Archivable T>
  absl::StatusOr<T> GetScalar(std::string_view name) const {
    FITD_ASSIGN_OR_RETURN(const std::span<const T> values, Get<T>(name, 1));
    return values[0];
  }
  // A copy of `size` doubles, none of them NaN or infinite.
  absl::StatusOr<std::vector<double>> GetFinite(std::string_view name, size_t size) const;
  absl::StatusOr<std::string_view> GetText(std::string_view name) const;
  absl::StatusOr<std::vector<std::string>> GetStrings(std::string_view name) const;

  // The error for an array whose values make no sense, as in Damaged("left", "is out of range").
  absl::Status Damaged(std::string_view name, std::string_view problem) const;

 private:
  struct Entry {
    uint32_t type;
    std::string_view bytes;
  };
  using Index = std::map<std::string, Entry, std::less<>>;

  ArchiveReader(std::shared_ptr<const Index> index, std::string prefix);
  absl::StatusOr<std::string_view> Find(std::string_view name, uint32_t type, size_t width) const;

  std::shared_ptr<const Index> index_;
  std::string prefix_;
};

}  // namespace fitd
