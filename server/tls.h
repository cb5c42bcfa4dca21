#pragma once

#include <memory>
#include <string>

#include "engine/base/status.h"

struct ssl_ctx_st;

namespace fitd {

struct ServerOptions;

// The server's certificate, checked, in the forms that the two front ends take.
struct Tls {
  // Without --tls-cert, the result has no context.
  static absl::StatusOr<Tls> Load(const ServerOptions& options);

  std::shared_ptr<ssl_ctx_st> context;
  // In PEM.
  std::string certificate;
  std::string key;
  std::string client_authority;  // If it is set, each client must show a certificate from it.
};

}  // namespace fitd
