#pragma once

#include "engine/base/status.h"
#include "inference/inference.pb.h"
#include "server/http/messages.h"

namespace fitd {

// The body of a POST to the Open Inference Protocol's "infer".
struct HttpInferRequest {
  static absl::StatusOr<HttpInferRequest> Parse(const HttpRequest& request);

  // Whether the output at `position` of the response is to follow the JSON as bytes.
  bool WantsBinary(int position) const;

  inference::ModelInferRequest message;  // Without the model.
  bool binary_by_default = false;
};

}  // namespace fitd
