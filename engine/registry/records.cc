#include "engine/registry/records.h"

#include <absl/strings/numbers.h>
#include <google/protobuf/util/time_util.h>

#include <chrono>

#include "engine/base/wording.h"

namespace fitd {

absl::Status ParseRecord(const SqlCell& cell, google::protobuf::MessageLite& record) {
  if (record.ParseFromString(cell.text)) return absl::OkStatus();
  return Error(reason::kDamagedFile, "the catalog holds a damaged {}", record.GetTypeName());
}

google::protobuf::Timestamp Now() {
  using std::chrono::system_clock;
  return google::protobuf::util::TimeUtil::MillisecondsToTimestamp(
      system_clock::now().time_since_epoch() / std::chrono::milliseconds(1));
}

absl::StatusOr<int64_t> PageSize(int32_t page_size) {
  if (page_size < 0) return Error(reason::kInvalidRequest, "page_size cannot be {}", page_size);
  return page_size == 0 ? 100 : std::min(page_size, 1000);
}

absl::StatusOr<int64_t> PagePosition(std::string_view token, int64_t first) {
  int64_t position = first;
  if (token.empty() || absl::SimpleAtoi(std::string(token), &position)) return position;
  return Error(reason::kInvalidRequest, "{} is not a valid page token for this call", Quote(token));
}

}  // namespace fitd
