// Local files: bytes to send to the server, and bytes from it to keep.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace fitd::client {

// Bytes that are read once, a piece at a time, so that their size does not matter.
class Source {
 public:
  // A file that cannot be opened fails the call that is given it.
  static Source File(const std::string& path);
  static Source StandardInput();
  // `in` must outlive the call that is given the source.
  static Source Stream(std::istream& in);

  // Told the bytes read so far, and their total if that is known.
  using Observer = std::function<void(int64_t done, std::optional<int64_t> total)>;
  void set_observer(Observer observer) { observer_ = std::move(observer); }

  // A regular file's name without its folders, which a dataset records. Empty for other sources,
  // and for a name that is not UTF-8.
  const std::string& name() const { return name_; }

  // Why the source could not be opened, if so.
  const absl::Status& status() const { return status_; }

  // Replaces `piece` with the next bytes, and returns whether more may follow. A pipe that has
  // nothing to give soon yields an empty piece, so that the caller can attend to the server.
  absl::StatusOr<bool> Read(std::string& piece);

 private:
  Source() = default;

  absl::Status status_;
  std::string name_;
  std::function<absl::StatusOr<bool>(std::string&)> read_;
  Observer observer_;
  int64_t done_ = 0;
  std::optional<int64_t> total_;
};

// Writes `content` to `path` entirely, or else leaves what was there.
absl::Status SaveFile(const std::string& path, std::string_view content);
// Whether SaveFile() could begin at `path` now. It changes nothing there.
absl::Status CheckWritable(const std::string& path);

}  // namespace fitd::client
