// How patient a client is.
#pragma once

#include <absl/time/time.h>

namespace fitd::client {

struct Options {
  // The deadline of a call, with all its retries. A transfer or a job may take any time, and fails
  // only if the server stays silent for this long.
  absl::Duration timeout = absl::Minutes(2);
  // How long a call waits for a server that is unavailable. One that may have arrived is sent again
  // only if that can do no harm.
  absl::Duration retry_for = absl::Seconds(5);
  // How long a wait for a job holds out after losing the server, since jobs survive restarts.
  absl::Duration resume_for = absl::Minutes(1);
};

}  // namespace fitd::client
