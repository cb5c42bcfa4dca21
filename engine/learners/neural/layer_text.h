// The notation of the parameter `layers`, as in "conv(32) max_pool [ conv(32) ] dense(64,
// activation=tanh)". docs/learners/neural-networks.md defines it. Model files keep their network in
// it.
#pragma once

#include "engine/base/params.h"
#include "engine/learners/neural/layer.h"

namespace fitd {

struct LayerSpec {
  std::string name;  // Or "[" or "]", which open and close a skip connection.
  Params options;
  std::string place;  // For messages, as in `layer 3, "dense(64)"`.
};

// Checks all that does not depend on the data.
absl::StatusOr<std::vector<LayerSpec>> ParseLayers(std::string_view text);

// Fails if the layer cannot take `in`.
absl::StatusOr<LayerPointer> MakeLayer(const LayerSpec& spec, const Shape& in);

// As in "an image of 28 by 28 with 1 channel".
std::string Describe(const Shape& shape);

}  // namespace fitd
