// The Open Inference Protocol's JSON, with its extension for binary tensors.
#pragma once

#include "server/call.h"
#include "server/http/messages.h"

namespace fitd {

absl::Status InferOverHttp(Call& call, const std::string& model, HttpRequest& request,
                           HttpResponse& response);
absl::Status DescribeModelOverHttp(Call& call, const std::string& model, HttpRequest& request,
                                   HttpResponse& response);
absl::Status DescribeServerOverHttp(Call& call, const std::string& model, HttpRequest& request,
                                    HttpResponse& response);

}  // namespace fitd
