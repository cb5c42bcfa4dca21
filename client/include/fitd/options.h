// A client's credentials and timeouts.
#pragma once

#include <absl/time/time.h>

#include <string>

namespace fitd::client {

// TLS is used if one of the files is named, or if the address starts with "tls://".
struct Credentials {
  // From FITD_TOKEN, FITD_CA_CERT, FITD_CLIENT_CERT and FITD_CLIENT_KEY.
  static Credentials FromEnvironment();

  std::string token;
  // Paths of PEM files.
  std::string
      ca_cert;  // The certificate authorities to trust; by default, those that the system trusts.
  std::string client_cert;  // With its key, for a server that asks for one.
  std::string client_key;
};

struct Options {
  // The deadline of a call, with all its retries. A transfer or a job may take any time, and fails
  // only if the server stays silent for this long.
  absl::Duration timeout = absl::Minutes(2);
  // How long a call waits for a server that is unavailable. One that may have arrived is sent again
  // only if that can do no harm.
  absl::Duration retry_for = absl::Seconds(5);
  // How long a wait for a job keeps retrying after losing the server, since jobs survive restarts.
  absl::Duration resume_for = absl::Minutes(1);
  Credentials credentials = Credentials::FromEnvironment();
};

}  // namespace fitd::client
