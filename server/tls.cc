#include "server/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <fstream>
#include <sstream>

#include "engine/base/file.h"
#include "server/options.h"

namespace fitd {
namespace {

// Not mapped, since a file that shrinks meanwhile would end the process.
absl::StatusOr<std::string> ReadPem(const std::string& path) {
  if (path.empty()) return "";
  std::ifstream file(path);
  if (!file) return SystemError("open", path);
  return (std::ostringstream() << file.rdbuf()).str();
}

absl::StatusOr<TlsIdentity> ReadIdentity(const ServerOptions& options) {
  TlsIdentity identity;
  FITD_ASSIGN_OR_RETURN(identity.certificate, ReadPem(options.tls_cert));
  FITD_ASSIGN_OR_RETURN(identity.key, ReadPem(options.tls_key));
  FITD_ASSIGN_OR_RETURN(identity.client_authority, ReadPem(options.tls_client_ca));
  return identity;
}

bool HaveSameFiles(const TlsIdentity& a, const TlsIdentity& b) {
  return a.certificate == b.certificate && a.key == b.key &&
         a.client_authority == b.client_authority;
}

absl::Status Check(int result, std::string_view flag, const std::string& path,
                   std::string_view need) {
  if (result == 1) return absl::OkStatus();
  const char* cause = ERR_reason_error_string(ERR_peek_error());
  return Error(reason::kMalformedFile, "{} {} must be {} ({})", flag, path, need,
               cause == nullptr ? "it is not" : cause);
}

absl::Status SetUpContext(const ServerOptions& options, SSL_CTX* context) {
  ERR_clear_error();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // Else OpenSSL would ask the terminal for a passphrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  FITD_RETURN_IF_ERROR(Check(SSL_CTX_use_certificate_chain_file(context, options.tls_cert.c_str()),
                             "--tls-cert", options.tls_cert, "a certificate in PEM"));
  FITD_RETURN_IF_ERROR(
      Check(SSL_CTX_use_PrivateKey_file(context, options.tls_key.c_str(), SSL_FILETYPE_PEM) == 1 &&
                SSL_CTX_check_private_key(context) == 1,
            "--tls-key", options.tls_key, "that certificate's key in PEM, without a passphrase"));
  if (options.tls_client_ca.empty()) return absl::OkStatus();

  FITD_RETURN_IF_ERROR(Check(SSL_CTX_load_verify_file(context, options.tls_client_ca.c_str()),
                             "--tls-client-ca", options.tls_client_ca, "a certificate in PEM"));
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // Without a name for its sessions, OpenSSL fails a verified client that tries to resume one.
  constexpr unsigned char kSessions[] = "fitd";
  SSL_CTX_set_session_id_context(context, kSessions, sizeof(kSessions));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> Tls::Load() {
  if (options_.tls_cert.empty()) return false;
  FITD_ASSIGN_OR_RETURN(TlsIdentity identity, ReadIdentity(options_));
  if (const auto earlier = current(); earlier && HaveSameFiles(*earlier, identity)) return false;
  identity.context = {SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  FITD_RETURN_IF_ERROR(SetUpContext(options_, identity.context.get()));
  std::tm expiry{};
  ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(identity.context.get())), &expiry);
  identity.expiry_seconds = timegm(&expiry);
  // OpenSSL has read the files for itself, and must have checked these very bytes.
  FITD_ASSIGN_OR_RETURN(const TlsIdentity again, ReadIdentity(options_));
  if (!HaveSameFiles(again, identity))
    return Error(reason::kMalformedFile, "the TLS files changed while they were read");
  current_ = std::make_shared<const TlsIdentity>(std::move(identity));
  return true;
}

}  // namespace fitd
