#include "client/credentials.h"

#include <absl/strings/ascii.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cstdlib>

#include "client/make_error.h"
#include "fitd/files.h"

namespace fitd::client {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

absl::Status Invalid(const std::string& message) {
  return MakeError(absl::StatusCode::kInvalidArgument, kInvalidCredentials, message);
}

absl::Status ReadPem(const std::string& path, std::string& pem) {
  if (path.empty()) return absl::OkStatus();
  Source file = Source::File(path);
  std::string piece;
  for (absl::StatusOr<bool> more = true; *more; pem += piece) {
    more = file.Read(piece);
    if (!more.ok()) return more.status();
  }
  if (pem.find("-----BEGIN ") != std::string::npos) return absl::OkStatus();
  return Invalid('"' + path + "\" is not a PEM file");
}

}  // namespace

Credentials Credentials::FromEnvironment() {
  return {Variable("FITD_TOKEN"), Variable("FITD_CA_CERT"), Variable("FITD_CLIENT_CERT"),
          Variable("FITD_CLIENT_KEY")};
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> TransportFor(
    const Credentials& credentials, bool always_tls) {
  if (credentials.client_cert.empty() != credentials.client_key.empty()) {
    return Invalid("a client certificate and its key go together; name both files");
  }
  if (!always_tls && credentials.ca_cert.empty() && credentials.client_cert.empty()) {
    return grpc::InsecureChannelCredentials();
  }
  grpc::SslCredentialsOptions tls;
  absl::Status status = ReadPem(credentials.ca_cert, tls.pem_root_certs);
  status.Update(ReadPem(credentials.client_cert, tls.pem_cert_chain));
  status.Update(ReadPem(credentials.client_key, tls.pem_private_key));
  if (!status.ok()) return status;
  return grpc::SslCredentials(tls);
}

absl::StatusOr<std::string> AuthorizationFor(const Credentials& credentials) {
  // A token that was read from a file often ends in a line break.
  const std::string token(absl::StripAsciiWhitespace(credentials.token));
  if (!std::all_of(token.begin(), token.end(), absl::ascii_isgraph)) {
    return Invalid("a token may contain only visible ASCII characters, and no spaces");
  }
  return token.empty() ? token : "Bearer " + token;
}

}  // namespace fitd::client
