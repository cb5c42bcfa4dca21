#include "engine/learners/neural/affine.h"

#include "engine/math/float_kernels.h"

namespace fitd {

// The variance keeps the signal's size from layer to layer: He's for a rectifier, which drops half
// of it, and else Glorot's.
void Affine::Initialize(std::span<float> weights, double gain, Random& random) const {
  const auto fan = static_cast<double>(activation == Activation::kRelu ? inputs : inputs + outputs);
  const double bound = gain * std::sqrt(6 / fan) * (activation == Activation::kLogistic ? 2 : 1);
  for (float& weight : weights.subspan(offset, inputs * outputs))
    weight = static_cast<float>(bound * (2 * random.Uniform() - 1));
}

void Affine::Forward(const float* weights, const float* in, size_t items, float* out) const {
  MultiplyMatrices({in, inputs, 1, weights + offset, out, items, inputs, outputs, weights + bias(),
                    0, activation == Activation::kRelu});
  if (activation == Activation::kTanh) ApplyTanh({out, items * outputs});
  if (activation == Activation::kLogistic) ApplyLogistic({out, items * outputs});
}

Tensor Affine::Export(const float* weights, const Tensor& in) const {
  const Tensor sums = TimesMatrix(in, {weights + offset, weights + bias()}, outputs) +
                      std::vector<double>(weights + bias(), weights + end());
  if (activation == Activation::kRelu) return Op("Relu", {sums});
  if (activation == Activation::kTanh) return Op("Tanh", {sums});
  return activation == Activation::kLogistic ? Logistic(sums) : sums;
}

void Affine::UndoActivation(const float* out, size_t items, float* slopes) const {
  const auto change = [&](auto rule) {
    for (size_t i = 0; i < items * outputs; ++i) slopes[i] = rule(out[i], slopes[i]);
  };
  if (activation == Activation::kRelu)
    change([](float y, float slope) { return y > 0 ? slope : 0; });
  if (activation == Activation::kTanh)
    change([](float y, float slope) { return slope * (1 - y * y); });
  if (activation == Activation::kLogistic)
    change([](float y, float slope) { return slope * y * (1 - y); });
}

void Affine::AddWeightSlopes(const float* in, const float* slopes, size_t items,
                             float* weight_slopes) const {
  static constexpr float kOne = 1;
  float* matrix = weight_slopes + offset;
  MultiplyMatrices({in, 1, inputs, slopes, matrix, inputs, items, outputs, matrix, outputs});
  MultiplyMatrices(
      {&kOne, 0, 0, slopes, weight_slopes + bias(), 1, items, outputs, weight_slopes + bias()});
}

void Affine::PassBack(const float* transposed, const float* slopes, size_t items, float* in_slopes,
                      bool adds) const {
  MultiplyMatrices({slopes, outputs, 1, transposed + offset, in_slopes, items, outputs, inputs,
                    adds ? in_slopes : nullptr, inputs});
}

}  // namespace fitd
