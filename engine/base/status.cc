#include "engine/base/status.h"

#include <absl/strings/cord.h>

namespace fitd {
namespace {

constexpr char kReasonKey[] = "fitd/reason";

}  // namespace

absl::Status MakeError(const Reason& reason, std::string_view message) {
  absl::Status status(reason.code, {message.data(), message.size()});
  status.SetPayload(kReasonKey, absl::Cord(std::string(reason.name)));
  return status;
}

std::string ReasonOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kReasonKey);
  return payload ? std::string(*payload) : std::string();
}

std::string_view MessageOf(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

absl::Status InContext(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return Error({status.code(), ReasonOf(status)}, "{}: {}", context, MessageOf(status));
}

}  // namespace fitd
