#pragma once

#include "server/call.h"
#include "server/http/messages.h"

namespace fitd {

// Predict, from and to an object for each row.
absl::Status PredictJsonRows(Call& call, const std::string& model, HttpRequest& request,
                             HttpResponse& response);

}  // namespace fitd
