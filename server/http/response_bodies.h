// The messages of a response as the bytes of a body.
#pragma once

#include "server/http/routes.h"

namespace fitd {

// In protobuf's JSON form, on one line. See OnlyMessageField().
absl::StatusOr<std::string> ResponseJson(const google::protobuf::Message& response);
std::string ErrorJson(const absl::Status& status);

// The media types of an encoding; the first is the default.
std::span<const std::string_view> ContentTypesOf(Encoding encoding);

// For a stream of messages.
class BodyEncoder {
 public:
  static std::unique_ptr<BodyEncoder> For(Encoding encoding, std::string_view content_type);
  virtual ~BodyEncoder() = default;

  // The bytes for one message. It may add to the headers, which count until they are sent.
  virtual absl::StatusOr<std::string> Encode(const google::protobuf::Message& message,
                                             HttpResponse& head) = 0;
  // What ends the body. It is empty if the format cannot tell of that status.
  virtual std::optional<std::string> End(const absl::Status& status) {
    return status.ok() ? std::optional("") : std::nullopt;
  }
};

}  // namespace fitd
