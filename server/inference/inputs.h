#pragma once

#include <span>

#include "engine/table/table.h"
#include "server/inference/tensors.h"

namespace fitd {

// The rows of a request: a tensor for each of `fields`, or one of [rows, fields] in their order.
absl::Status ReadInputs(const inference::ModelInferRequest& request, std::span<const Field> fields,
                        v1::Data& data);

}  // namespace fitd
