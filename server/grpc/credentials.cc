// gRPC's C++ credentials hold one certificate for good, or watch files without checking them. Its
// core can ask for the certificate at each handshake.
#include "server/grpc/credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

namespace fitd {
namespace {

class RenewingCredentials final : public grpc::ServerCredentials {
 public:
  explicit RenewingCredentials(const Tls& tls) : tls_(tls) {}

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    const auto demand = tls_.current()->client_authority.empty()
                            ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                            : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(demand, Fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  // It cannot tell which of gRPC's connectors asks, or what that has, so the answer is always new.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* self, grpc_ssl_server_certificate_config** config) {
    const auto identity = static_cast<RenewingCredentials*>(self)->tls_.current();
    const grpc_ssl_pem_key_cert_pair pair{identity->key.c_str(), identity->certificate.c_str()};
    // gRPC asserts that there are root certificates even if it asks clients for none. Then any
    // certificate will do, since none is consulted.
    const std::string& roots =
        identity->client_authority.empty() ? identity->certificate : identity->client_authority;
    *config = grpc_ssl_server_certificate_config_create(roots.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const Tls& tls_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const Tls& tls) {
  if (!tls.current()) return grpc::InsecureServerCredentials();
  return std::make_shared<RenewingCredentials>(tls);
}

}  // namespace fitd
