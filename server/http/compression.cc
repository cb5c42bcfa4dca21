#include "server/http/compression.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>
#include <zlib.h>

#include "engine/base/wording.h"
#include "engine/table/readers/gunzip.h"

namespace fitd {

absl::StatusOr<bool> IsGzipped(const HttpRequest& request) {
  const std::string coding = absl::AsciiStrToLower(request.content_encoding);
  if (coding.empty() || coding == "identity" || coding == "gzip") return coding == "gzip";
  return Error(reason::kInvalidRequest, "the body is encoded as {}; send it plain, or as gzip",
               Quote(request.content_encoding));
}

absl::Status UnpackBody(size_t max_bytes, HttpRequest& request) {
  const std::string packed = std::exchange(request.body, {});
  return Gunzip().Unpack(packed, /*last=*/true, [&](std::string_view piece) {
    if (request.body.append(piece).size() <= max_bytes) return absl::OkStatus();
    return Error(
        reason::kLimitExceeded,
        "a request may unpack to at most {} MB; send fewer rows, or raise fitd's --max-request-mb",
        max_bytes >> 20);
  });
}

bool AcceptsGzip(const HttpRequest& request) {
  static const RE2& accepted = *new RE2(R"((?i)(^|,)\s*gzip\s*($|,|;\s*q=(1|0\.\d*[1-9])))");
  return RE2::PartialMatch(request.accept_encoding, accepted);
}

Gzip::Gzip()
    : stream_(new z_stream{}, [](z_stream* stream) {
        deflateEnd(stream);
        delete stream;
      }) {
  constexpr int kGzipHeader = 16;
  constexpr int kUsualMemoryLevel = 8;
  if (deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipHeader,
                   kUsualMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
}

std::string Gzip::Pack(std::string_view bytes, bool last) {
  std::string packed;
  stream_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.begin()));
  stream_->avail_in = bytes.size();
  do {
    Bytef buffer[1 << 16];
    stream_->next_out = buffer;
    stream_->avail_out = sizeof(buffer);
    deflate(stream_.get(), last ? Z_FINISH : Z_NO_FLUSH);
    packed.append(reinterpret_cast<const char*>(buffer), sizeof(buffer) - stream_->avail_out);
  } while (stream_->avail_out == 0);
  return packed;
}

}  // namespace fitd
