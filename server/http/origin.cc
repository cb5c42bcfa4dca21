#include "server/http/origin.h"

#include <absl/strings/ascii.h>
#include <arpa/inet.h>

#include "engine/base/wording.h"
#include "server/address.h"
#include "server/tokens.h"

namespace fitd {
namespace {

// Of "HOST" or "HOST:PORT".
std::string HostOf(const std::string& authority) {
  absl::StatusOr<Address> address = Address::Parse(authority);
  if (!address.ok()) address = Address::Parse(authority + ":0");
  return address.ok() ? absl::AsciiStrToLower(address->host) : "";
}

// A page's owner can point any other name at this machine, and so make fitd part of their own site.
bool IsBeyondForeignDns(const std::string& host) {
  in6_addr parsed;
  return host == "localhost" || host.ends_with(".localhost") ||
         inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

}  // namespace

absl::Status CheckOrigin(const HttpRequest& request, const ServerOptions& options) {
  if (!options.tokens_file.empty()) return absl::OkStatus();
  const std::string& origin = request.origin;
  if (!origin.empty() && origin != "http://" + request.host &&
      origin != "https://" + request.host) {
    return Error(reason::kNotAllowed,
                 "a web page of {} may not call a server without tokens; start fitd with "
                 "--tokens-file, and send a token",
                 Quote(origin));
  }
  // Browsers always send a Host. Under TLS, they also hold it to the certificate.
  if (request.host.empty() || options.insecure || !options.tls_cert.empty())
    return absl::OkStatus();
  const std::string host = HostOf(request.host);
  if (IsBeyondForeignDns(host) || host == HostOf(options.http_listen)) return absl::OkStatus();
  return Error(
      reason::kNotAllowed,
      "a server without tokens answers only to localhost or an IP address, not to {}; start "
      "fitd with --tokens-file, or with --insecure",
      Quote(request.host));
}

}  // namespace fitd
