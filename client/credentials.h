// From a user's credentials to gRPC's. Not for users, who have client.h.
#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "fitd/options.h"

namespace grpc {
class ChannelCredentials;
}

namespace fitd::client {

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> TransportFor(
    const Credentials& credentials, bool always_tls);

// The value of the "authorization" header; empty without a token.
absl::StatusOr<std::string> AuthorizationFor(const Credentials& credentials);

}  // namespace fitd::client
