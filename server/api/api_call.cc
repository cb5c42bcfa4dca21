#include "server/api/api_call.h"

namespace fitd {

absl::Status ApiCall::AcquirePermit() {
  if (permit_) return absl::OkStatus();
  const auto evict = [this] {
    Cancel();
    Interrupt();
  };
  return permit_.emplace(backend().limiter, caller_key(), evict, [this] { Poll(); }).Take();
}

absl::Status ApiCall::AppendUpload(TempBlob& temp_blob, std::string_view bytes, size_t limit_mb) {
  FITD_RETURN_IF_ERROR(CountUpload(bytes.size(), limit_mb));
  return temp_blob.Append(bytes);
}

absl::Status ApiCall::CountUpload(size_t bytes, size_t limit_mb) {
  uploaded_bytes_ += bytes;
  if (limit_mb == 0 || uploaded_bytes_ <= limit_mb << 20) return absl::OkStatus();
  return Error(reason::kLimitExceeded,
               "an upload may have at most {} MB; send fewer rows, or raise fitd's --max-upload-mb",
               limit_mb);
}

absl::Status ApiCall::CallerGone() {
  return Error(reason::kCallCancelled, "the caller has disconnected");
}

absl::Status ApiCall::BrokenUpload() {
  return Error(reason::kBrokenUpload,
               "the file is incomplete: the stream ended without a chunk that is marked as last");
}

}  // namespace fitd
