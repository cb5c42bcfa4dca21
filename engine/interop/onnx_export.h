#pragma once

#include <string>

#include "engine/runtime/pipeline.h"

namespace fitd {

// An ONNX file that predicts as `pipeline` does, from its raw columns; or else what stands in the
// way. `name` is the version's.
absl::StatusOr<std::string> ExportOnnx(const Pipeline& pipeline, const std::string& name);

}  // namespace fitd
