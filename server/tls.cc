#include "server/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "engine/store/file.h"
#include "server/options.h"

namespace fitd {
namespace {

absl::StatusOr<std::string> Read(const std::string& path) {
  FITD_ASSIGN_OR_RETURN(const auto file, MappedFile::Open(path));
  return std::string(file->bytes());
}

absl::Status Check(int result, std::string_view flag, const std::string& path,
                   std::string_view need) {
  if (result == 1) return absl::OkStatus();
  const char* cause = ERR_reason_error_string(ERR_peek_error());
  return Error(reason::kMalformedFile, "{} {} must be {} ({})", flag, path, need,
               cause == nullptr ? "it is not" : cause);
}

}  // namespace

absl::StatusOr<Tls> Tls::Load(const ServerOptions& options) {
  Tls tls;
  if (options.tls_cert.empty()) return tls;
  FITD_ASSIGN_OR_RETURN(tls.certificate, Read(options.tls_cert));
  FITD_ASSIGN_OR_RETURN(tls.key, Read(options.tls_key));
  tls.context = {SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  SSL_CTX* context = tls.context.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // Else OpenSSL would ask the terminal for a passphrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  FITD_RETURN_IF_ERROR(Check(SSL_CTX_use_certificate_chain_file(context, options.tls_cert.c_str()),
                             "--tls-cert", options.tls_cert, "a certificate in PEM"));
  FITD_RETURN_IF_ERROR(
      Check(SSL_CTX_use_PrivateKey_file(context, options.tls_key.c_str(), SSL_FILETYPE_PEM) == 1 &&
                SSL_CTX_check_private_key(context) == 1,
            "--tls-key", options.tls_key, "that certificate's key in PEM, without a passphrase"));
  if (options.tls_client_ca.empty()) return tls;

  FITD_ASSIGN_OR_RETURN(tls.client_authority, Read(options.tls_client_ca));
  FITD_RETURN_IF_ERROR(Check(SSL_CTX_load_verify_file(context, options.tls_client_ca.c_str()),
                             "--tls-client-ca", options.tls_client_ca, "a certificate in PEM"));
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  // Without a name for its sessions, OpenSSL fails a verified client that tries to resume one.
  constexpr unsigned char kSessions[] = "fitd";
  SSL_CTX_set_session_id_context(context, kSessions, sizeof(kSessions));
  return tls;
}

}  // namespace fitd
