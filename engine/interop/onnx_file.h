// Writes a graph of tensors in ONNX's format.
#pragma once

#include <map>

#include "engine/base/status.h"
#include "engine/math/tensor.h"

namespace fitd {

struct OnnxInterface {
  // A matrix of strings or doubles, with any number of rows.
  struct Value {
    std::string name;
    size_t node;
    bool is_text;
    size_t columns;
  };

  std::string name;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::map<std::string, std::string> metadata;
};

// It leaves out the nodes that no output needs.
absl::StatusOr<std::string> WriteOnnx(TensorGraph graph, const OnnxInterface& interface);

}  // namespace fitd
