#include "engine/table/readers/text_decoder.h"

#include "engine/base/cancellation.h"
#include "engine/base/mapped_memory.h"

namespace fitd {
namespace {

absl::Status CheckIsText(std::string_view start) {
  static constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
      {"PK\x03\x04", "an Excel workbook or a ZIP archive"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook"},
      {{"FEA1\0\0\0", 7}, "in the first version of Feather"},
      {"\x28\xB5\x2F\xFD", "a Zstandard archive"},
      {"\xFD\x37zXZ", "an xz archive"},
      {"%PDF-", "a PDF document"}};
  for (const auto& [signature, kind] : kSignatures) {
    if (start.starts_with(signature)) {
      return Error(reason::kMalformedFile, "the file is {}; save it as CSV, JSON or Parquet", kind);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status TextDecoder::Decode(std::string_view bytes, bool last,
                                 absl::FunctionRef<absl::Status(std::string_view)> take) {
  if (!started_) {
    started_ = true;
    FITD_RETURN_IF_ERROR(CheckIsText(bytes));
    if (bytes.starts_with(kGzipSignature)) gunzip_.emplace();
    if (!encoding_.empty()) {
      FITD_ASSIGN_OR_RETURN(transcoder_, Transcoder::Open(encoding_));
    }
  }
  const auto transcode = [&](std::string_view piece, bool is_end = false) {
    ThrowIfCancelled();
    if (!transcoder_) return take(piece);
    std::string text;
    FITD_RETURN_IF_ERROR(transcoder_->Append(piece, is_end, text));
    return take(text);
  };
  FITD_RETURN_IF_ERROR(ForEachChunkOf(bytes, [&](std::string_view piece) {
    return gunzip_ ? gunzip_->Unpack(piece, /*last=*/false, transcode) : transcode(piece);
  }));
  if (!last) return absl::OkStatus();
  if (gunzip_) FITD_RETURN_IF_ERROR(gunzip_->Unpack({}, last, transcode));
  return transcode({}, /*is_end=*/true);
}

absl::StatusOr<std::string_view> TextDecoder::DecodeAll(std::string_view bytes) {
  FITD_RETURN_IF_ERROR(CheckIsText(bytes));
  if (encoding_.empty() && !bytes.starts_with(kGzipSignature)) return bytes;
  FITD_RETURN_IF_ERROR(
      Decode(bytes, /*last=*/true, [this](std::string_view text) { return all_.Append(text); }));
  return all_.Finish();
}

}  // namespace fitd
