#pragma once

#include "server/call.h"
#include "server/http/messages.h"

namespace fitd {

// The console's page holds no data, so anyone may have it. It asks for a token itself.
absl::Status ServeConsole(Call& call, const std::string& model, HttpRequest& request,
                          HttpResponse& response);

}  // namespace fitd
