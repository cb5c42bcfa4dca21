#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <string>
#include <string_view>

#include "engine/base/status.h"

struct z_stream_s;

namespace fitd {

inline constexpr std::string_view kGzipSignature = "\x1F\x8B";

// Unpacks a gzip file, a piece at a time. Tables shrink about tenfold, so it refuses one that grows
// to more than 200 times its size once it is past 256 MiB.
class Gunzip {
 public:
  Gunzip();

  // Gives `take` what `bytes` unpack to, a few megabytes at a time.
  absl::Status Unpack(std::string_view bytes, bool last,
                      absl::FunctionRef<absl::Status(std::string_view)> take);

 private:
  std::shared_ptr<z_stream_s> stream_;
  bool at_end_ = false;  // Of a member; another may follow.
  size_t packed_ = 0;
  size_t unpacked_ = 0;
};

}  // namespace fitd
