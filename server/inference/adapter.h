// The Open Inference Protocol's calls in terms of fitd's own, for both gRPC and HTTP.
#pragma once

#include "inference/inference.pb.h"
#include "server/call.h"

namespace fitd {

// `version` is empty, a number or an alias.
std::string ReferenceTo(const std::string& name, const std::string& version);

inference::ServerMetadataResponse DescribeServer();

absl::StatusOr<inference::ModelMetadataResponse> DescribeModel(Call& call,
                                                               const std::string& model);

enum class TensorForm { kTyped, kRaw, kBoth };

absl::Status Infer(Call& call, const inference::ModelInferRequest& request, size_t request_bytes,
                   TensorForm form, inference::ModelInferResponse& response);

}  // namespace fitd
