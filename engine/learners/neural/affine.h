#pragma once

#include "engine/learners/neural/layer.h"

namespace fitd {

// out = activation(in W + bias) for each item, with W and then the bias from `offset` on in a
// layer's weights. Dense, convolutional and recurrent layers are all made of it.
struct Affine {
  size_t inputs;
  size_t outputs;
  Activation activation = Activation::kIdentity;
  size_t offset = 0;

  size_t end() const { return offset + (inputs + 1) * outputs; }
  size_t bias() const { return offset + inputs * outputs; }
  WeightMatrix matrix() const { return {offset, inputs, outputs}; }

  void Initialize(std::span<float> weights, double gain, Random& random) const;
  void Forward(const float* weights, const float* in, size_t items, float* out) const;
  Tensor Export(const float* weights, const Tensor& in) const;

  // Turns the gradients for the results `out` into those for the sums before the activation.
  void UndoActivation(const float* out, size_t items, float* slopes) const;
  // These take the sums' gradients.
  void AddWeightSlopes(const float* in, const float* slopes, size_t items,
                       float* weight_slopes) const;
  void PassBack(const float* transposed, const float* slopes, size_t items, float* in_slopes,
                bool adds = false) const;
};

}  // namespace fitd
