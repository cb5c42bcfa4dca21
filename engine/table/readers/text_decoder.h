#pragma once

#include <optional>

#include "engine/base/spill.h"
#include "engine/table/readers/gunzip.h"
#include "engine/table/readers/transcoder.h"

namespace fitd {

// So many bytes at its start tell what kind a file is.
inline constexpr size_t kSignatureBytes = 8;

// Turns a file's bytes, perhaps gzipped or in another encoding, into UTF-8.
class TextDecoder {
 public:
  explicit TextDecoder(std::string encoding) : encoding_(std::move(encoding)) {}

  // Gives `take` the text of the next bytes, a few megabytes at a time. The first must be enough
  // to hold a signature.
  absl::Status Decode(std::string_view bytes, bool last,
                      absl::FunctionRef<absl::Status(std::string_view)> take);
  // In place of Decode(), for all the bytes at once. The text is `bytes` itself where they need no
  // change, and else lasts as long as the decoder.
  absl::StatusOr<std::string_view> DecodeAll(std::string_view bytes);

 private:
  std::string encoding_;
  bool started_ = false;
  std::optional<Gunzip> gunzip_;
  std::optional<Transcoder> transcoder_;
  Spool all_;
};

}  // namespace fitd
