#include "fitd/errors.h"

#include <absl/strings/cord.h>

namespace fitd::client {
namespace {

constexpr char kReasonKey[] = "fitd/reason";

}  // namespace

std::string ReasonOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kReasonKey);
  return payload ? std::string(*payload) : std::string();
}

absl::Status MakeError(absl::StatusCode code, const std::string& reason,
                       const std::string& message) {
  absl::Status status(code, message);
  if (!reason.empty()) status.SetPayload(kReasonKey, absl::Cord(reason));
  return status;
}

}  // namespace fitd::client
