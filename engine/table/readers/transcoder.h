#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/base/status.h"

namespace fitd {

// Turns bytes in a named encoding into UTF-8, a piece at a time.
class Transcoder {
 public:
  static absl::StatusOr<Transcoder> Open(const std::string& encoding);

  // Appends to `text`. A character may straddle two pieces, but not the end of the `last`.
  absl::Status Append(std::string_view bytes, bool last, std::string& text);

 private:
  Transcoder(std::string encoding, void* converter);

  std::string encoding_;
  std::unique_ptr<void, int (*)(void*)> converter_;
  std::string pending_;
  size_t line_ = 1;
};

}  // namespace fitd
