#pragma once

#include <grpcpp/security/server_credentials.h>

#include "server/tls.h"

namespace fitd {

// Each handshake gets the identity that `tls`, which they view, has by then.
std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const Tls& tls);

}  // namespace fitd
