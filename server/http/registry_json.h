// The registry's calls that a deployment script needs, with their messages in protobuf's JSON form.
#pragma once

#include "server/call.h"
#include "server/http/messages.h"

namespace fitd {

// `model` is the reference in the path, if any.
using HttpHandler = absl::Status(Call&, const std::string& model, HttpRequest&, HttpResponse&);

HttpHandler PromoteOverHttp;
HttpHandler RollbackOverHttp;
HttpHandler ImportOverHttp;
HttpHandler ReportDriftOverHttp;
HttpHandler ReportExperimentOverHttp;

}  // namespace fitd
