#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "engine/base/status.h"

struct ssl_ctx_st;

namespace fitd {

struct ServerOptions;

// The server's certificate, checked, in the forms that the two front ends take.
struct TlsIdentity {
  // In PEM.
  std::string certificate;
  std::string key;
  std::string client_authority;  // If it is set, each client must show a certificate from it.
  std::shared_ptr<ssl_ctx_st> context;
  int64_t expiry_seconds = 0;  // Of the certificate, since 1970.
};

// What new connections get. Thread-safe.
class Tls {
 public:
  // It views `options`.
  explicit Tls(const ServerOptions& options) : options_(options) {}

  // Reads the files, and returns whether they have changed. After an error, as when only one of
  // them has been replaced yet, the earlier identity stays.
  absl::StatusOr<bool> Load();

  // Null without --tls-cert.
  std::shared_ptr<const TlsIdentity> current() const { return current_.load(); }

 private:
  const ServerOptions& options_;
  std::atomic<std::shared_ptr<const TlsIdentity>> current_;
};

}  // namespace fitd
