// Whole copies of a store.
#pragma once

#include "engine/store/store.h"

namespace fitd {

// Given a path within a data folder and the file's bytes, or why they cannot be had.
using BackupSink = absl::FunctionRef<absl::Status(const std::string& path,
                                                  const absl::StatusOr<std::string_view>& bytes)>;

// Gives `sink` each file of a data folder that holds what `store` does at one moment, while others
// go on using it. An error from `sink` ends it.
absl::Status BackUp(Store& store, BackupSink sink);

// Copies everything from a store that nobody changes into an empty one, whole or not at all.
// `progress` is told how many blobs are done, of how many.
absl::Status CopyStore(Store& from, Store& to, absl::FunctionRef<void(size_t, size_t)> progress);

}  // namespace fitd
