// How the client makes the errors that errors.h describes.
#pragma once

#include <cerrno>
#include <system_error>

#include "fitd/errors.h"

namespace fitd::client {

inline absl::Status FileError(const std::string& verb, const std::string& name, int error = errno) {
  return MakeError(absl::ErrnoToStatusCode(error), kLocalFile,
                   "cannot " + verb + " " + name + ": " + std::generic_category().message(error));
}

inline std::string Quoted(const std::string& path) { return '"' + path + '"'; }

}  // namespace fitd::client
