#pragma once

#include "engine/base/status.h"
#include "server/http/messages.h"
#include "server/options.h"

namespace fitd {

// Without tokens, being able to reach the port is all that a caller needs, and a browser lends that
// to any page that it shows. This refuses the requests that a foreign page makes it send.
absl::Status CheckOrigin(const HttpRequest& request, const ServerOptions& options);

}  // namespace fitd
