// Memory that a file backs. The system can take its pages back at any time, so it is not what a
// process runs out of.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <string_view>

#include "engine/base/status.h"

namespace fitd {

// Maps the start of a file, shared. Null, with errno set, on failure.
void* MapFile(int descriptor, size_t bytes, bool writable);
// Does nothing and returns false unless `start` came from MapFile().
bool UnmapFile(const void* start);

// Says that `bytes` will not be needed soon. If a file backs them, they leave the process's
// resident memory, and come back when they are next touched. Any other memory stays as it is.
void Evict(std::span<const std::byte> bytes);
inline void Evict(std::string_view bytes) { Evict(std::as_bytes(std::span(bytes))); }

// Gives `take` a few megabytes at a time, and evicts each piece after it.
absl::Status ForEachChunkOf(std::string_view bytes,
                            absl::FunctionRef<absl::Status(std::string_view)> take);

}  // namespace fitd
