#pragma once

#include "engine/store/store.h"

namespace fitd {

// Given a path within a data folder and the file's bytes, or why they cannot be had.
using BackupSink = absl::FunctionRef<absl::Status(const std::string& path,
                                                  const absl::StatusOr<std::string_view>& bytes)>;

// Gives `sink` each file of a data folder that holds what `store` does at one moment, while others
// go on using it. An error from `sink` ends it.
absl::Status BackUp(Store& store, BackupSink sink);

}  // namespace fitd
