// The content coding gzip.
#pragma once

#include <memory>

#include "server/http/messages.h"

struct z_stream_s;

namespace fitd {

// Whether the request's body is gzipped. Any other coding is refused.
absl::StatusOr<bool> IsGzipped(const HttpRequest& request);
// Replaces a whole body by what it unpacks to, unless that is more than `max_bytes`.
absl::Status UnpackBody(size_t max_bytes, HttpRequest& request);

bool AcceptsGzip(const HttpRequest& request);

class Gzip {
 public:
  Gzip();
  // What follows in the stream. It may be empty before the last.
  std::string Pack(std::string_view bytes, bool last);

 private:
  std::shared_ptr<z_stream_s> stream_;
};

}  // namespace fitd
