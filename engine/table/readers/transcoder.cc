#include "engine/table/readers/transcoder.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "engine/base/wording.h"

namespace fitd {

Transcoder::Transcoder(std::string encoding, void* converter)
    : encoding_(std::move(encoding)), converter_(converter, iconv_close) {}

absl::StatusOr<Transcoder> Transcoder::Open(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return Error(reason::kInvalidRequest,
                 "there is no encoding {}; common ones are windows-1252, latin1 and utf-16, and "
                 "`iconv --list` shows all",
                 Quote(encoding));
  }
  return Transcoder(encoding, converter);
}

absl::Status Transcoder::Append(std::string_view bytes, bool last, std::string& text) {
  pending_ += bytes;
  char* in = pending_.data();
  size_t in_left = pending_.size();
  int error = E2BIG;
  while (error == E2BIG) {
    char buffer[1 << 14];
    char* out = buffer;
    size_t out_left = sizeof(buffer);
    const bool failed = iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX;
    error = failed ? errno : 0;
    line_ += std::count(buffer, out, '\n');
    text.append(buffer, out);
  }
  pending_.erase(0, pending_.size() - in_left);
  if (error == 0 || (error == EINVAL && !last)) return absl::OkStatus();
  return Error(reason::kMalformedFile,
               "line {} is not valid {} text; name another `options.encoding`", line_,
               Quote(encoding_));
}

}  // namespace fitd
