// What a job's process and its ranks tell each other. Both are the same release, so none of it is a
// lasting format.
//
// An MPI launcher passes its standard input to rank 0, and all ranks' output to its own. That
// carries only short lines. A task, and any array that is not a stored column, goes through a
// scratch object in the blob store, from which each rank reads its own part.
#pragma once

#include <string>

#include "engine/base/archive.h"
#include "engine/store/store_options.h"

namespace fitd {

namespace reason {
inline constexpr Reason kMachineFailed{absl::StatusCode::kAborted, "MACHINE_FAILED"};
}  // namespace reason

// The words that start a rank's lines. Any other line is the launcher's or MPI's.
inline constexpr std::string_view kProgressWord = "fitd-rank progress ";  // A fraction.
inline constexpr std::string_view kResultWord = "fitd-rank result ";  // A piece of it, in base64.
inline constexpr std::string_view kDoneWord = "fitd-rank done";
inline constexpr std::string_view kErrorWord = "fitd-rank error ";  // A v1::Error, in base64.

// How a process reaches the blob store. It takes the credentials from its own environment.
struct ObjectAddress {
  std::string location;  // An absolute folder, or an s3:// URL.
  S3Options s3;

  void Save(ArchiveWriter out) const;
  static absl::StatusOr<ObjectAddress> Load(const ArchiveReader& in);
};

// Where some bytes lie in the blob store.
struct ObjectRange {
  std::string object;
  uint64_t offset = 0;
  uint64_t size = 0;

  auto operator<=>(const ObjectRange&) const = default;

  void Save(ArchiveWriter out) const;
  static absl::StatusOr<ObjectRange> Load(const ArchiveReader& in);
};

// A line of the launcher's input.
struct RankCommand {
  ObjectAddress objects;
  ObjectRange task;  // An archive.
  int32_t threads = 0;
  uint64_t memory_bytes = 0;

  std::string Encode() const;
  // Refuses one from another release.
  static absl::StatusOr<RankCommand> Decode(std::string_view line);
};

}  // namespace fitd
