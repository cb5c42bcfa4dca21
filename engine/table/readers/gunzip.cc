#include "engine/table/readers/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <utility>

namespace fitd {
namespace {

constexpr size_t kAlwaysAllowedBytes = size_t{256} << 20;
constexpr size_t kMaxGrowth = 200;
constexpr size_t kUnpackedChunkBytes = size_t{4} << 20;

}  // namespace

Gunzip::Gunzip()
    : stream_(new z_stream{}, [](z_stream* stream) {
        inflateEnd(stream);
        delete stream;
      }) {
  constexpr int kGzipOnly = 16;
  if (inflateInit2(stream_.get(), MAX_WBITS + kGzipOnly) != Z_OK) throw std::bad_alloc();
}

absl::Status Gunzip::Unpack(std::string_view bytes, bool last,
                            absl::FunctionRef<absl::Status(std::string_view)> take) {
  std::string out;
  z_stream& stream = *stream_;
  for (bool filled = false; !bytes.empty() || (filled && !at_end_);) {
    if (std::exchange(at_end_, false)) inflateReset(&stream);
    Bytef buffer[1 << 16];
    const auto offered = static_cast<uInt>(std::min<size_t>(bytes.size(), 1 << 30));
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.begin());
    stream.avail_in = offered;
    stream.next_out = buffer;
    stream.avail_out = sizeof(buffer);
    const int code = inflate(&stream, Z_NO_FLUSH);
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR) {
      return Error(reason::kMalformedFile, "the gzip file is damaged ({}); compress it again",
                   stream.msg != nullptr ? stream.msg : zError(code));
    }
    at_end_ = code == Z_STREAM_END;
    filled = stream.avail_out == 0;
    bytes.remove_prefix(offered - stream.avail_in);
    packed_ += offered - stream.avail_in;
    unpacked_ += sizeof(buffer) - stream.avail_out;
    if (unpacked_ > std::max(kMaxGrowth * packed_, kAlwaysAllowedBytes)) {
      return Error(reason::kLimitExceeded,
                   "the gzip file expands to more than {} times its size; send it uncompressed",
                   kMaxGrowth);
    }
    out.append(reinterpret_cast<const char*>(buffer), sizeof(buffer) - stream.avail_out);
    if (out.size() < kUnpackedChunkBytes) continue;
    FITD_RETURN_IF_ERROR(take(out));
    out.clear();
  }
  FITD_RETURN_IF_ERROR(take(out));
  if (!last || at_end_) return absl::OkStatus();
  return Error(reason::kMalformedFile, "the gzip file is truncated; copy or compress it again");
}

}  // namespace fitd
