// The layers that treat each row or step by itself: dense, SiLU, dropout and embedding.
#include <algorithm>

#include "engine/learners/neural/affine.h"
#include "engine/math/float_kernels.h"

namespace fitd {
namespace {

class Dense final : public Layer {
 public:
  Dense(const Shape& in, size_t units, Activation activation)
      : Layer(in, {in.has_steps() ? Shape::kSequence : Shape::kFlat, units}),
        affine_{in.size(), units, activation} {}

  size_t weight_count() const override { return affine_.end(); }
  std::vector<WeightMatrix> matrices() const override { return {affine_.matrix()}; }
  void Initialize(std::span<float> weights, double gain, Random& random) const override {
    affine_.Initialize(weights, gain, random);
  }

  void Forward(const ForwardPass& pass) const override {
    affine_.Forward(pass.weights, pass.in, pass.layout.Items(in()), pass.out);
  }

  std::optional<Tensor> Export(const float* weights, const Tensor& x) const override {
    return affine_.Export(weights, x);
  }

  void Backward(const BackwardPass& pass) const override {
    const size_t items = pass.forward.layout.Items(in());
    affine_.UndoActivation(pass.forward.out, items, pass.out_slopes);
    affine_.AddWeightSlopes(pass.forward.in, pass.out_slopes, items, pass.weight_slopes);
    if (pass.in_slopes != nullptr)
      affine_.PassBack(pass.transposed, pass.out_slopes, items, pass.in_slopes);
  }

 private:
  Affine affine_;
};

// x times its logistic function (Elfwing, Uchibe and Doya, 2018).
class Silu final : public Layer {
 public:
  explicit Silu(const Shape& in) : Layer(in, {in.kind, in.channels, in.height, in.width}) {}

  void Forward(const ForwardPass& pass) const override {
    const size_t count = pass.layout.Items(in()) * in().size();
    float* gates = Reserve(pass.scratch, count);
    std::copy_n(pass.in, count, gates);
    ApplyLogistic({gates, count});
    std::transform(pass.in, pass.in + count, gates, pass.out, std::multiplies());
  }

  std::optional<Tensor> Export(const float* /*weights*/, const Tensor& x) const override {
    return x * Logistic(x);
  }

  void Backward(const BackwardPass& pass) const override {
    if (pass.in_slopes == nullptr) return;
    const size_t count = pass.forward.layout.Items(in()) * in().size();
    const float* gates = pass.forward.scratch.data();
    const float* out = pass.forward.out;
    const float* out_slopes = pass.out_slopes;
    float* __restrict in_slopes = pass.in_slopes;
    for (size_t i = 0; i < count; ++i)
      in_slopes[i] = out_slopes[i] * (gates[i] + out[i] * (1 - gates[i]));
  }
};

// What survives is scaled up in training, so that prediction need do nothing.
class Dropout final : public Layer {
 public:
  Dropout(const Shape& in, double rate)
      : Layer(in, {in.kind, in.channels, in.height, in.width}),
        bound_(static_cast<uint32_t>(rate * 0x1p32)),
        factor_(static_cast<float>(1 / (1 - rate))) {}

  void Forward(const ForwardPass& pass) const override {
    const size_t count = pass.layout.Items(in()) * in().size();
    if (pass.random == nullptr) {
      std::copy_n(pass.in, count, pass.out);
      return;
    }
    // A hash of each place (Wellons's lowbias32), unlike a stream of draws, can be vectorized.
    float* factors = Reserve(pass.scratch, count);
    const auto seed = static_cast<uint32_t>(pass.random->Next());
    const uint32_t bound = bound_;
    const float factor = factor_;
    for (size_t i = 0; i < count; ++i) {
      uint32_t hash = seed + static_cast<uint32_t>(i);
      hash = (hash ^ (hash >> 16)) * 0x7FEB352DU;
      hash = (hash ^ (hash >> 15)) * 0x846CA68BU;
      factors[i] = factor * static_cast<float>((hash ^ (hash >> 16)) >= bound);
    }
    std::transform(pass.in, pass.in + count, factors, pass.out, std::multiplies());
  }

  std::optional<Tensor> Export(const float* /*weights*/, const Tensor& x) const override {
    return x;
  }

  void Backward(const BackwardPass& pass) const override {
    if (pass.in_slopes == nullptr) return;
    const size_t count = pass.forward.layout.Items(in()) * in().size();
    std::transform(pass.out_slopes, pass.out_slopes + count, pass.forward.scratch.data(),
                   pass.in_slopes, std::multiplies());
  }

 private:
  uint32_t bound_;
  float factor_;
};

// Its table counts as biases: a penalty would wear away the words that seldom occur.
class Embedding final : public Layer {
 public:
  Embedding(const Shape& in, size_t size) : Layer(in, {Shape::kSequence, size}) {}

  size_t weight_count() const override { return in().channels * out().channels; }
  size_t work() const override { return out().channels; }

  void Initialize(std::span<float> weights, double gain, Random& random) const override {
    for (float& weight : weights) weight = static_cast<float>(0.1 * gain * random.Normal());
  }

  void Forward(const ForwardPass& pass) const override {
    const size_t size = out().channels;
    for (size_t item = 0; item < pass.layout.Items(in()); ++item) {
      std::copy_n(pass.weights + static_cast<size_t>(pass.in[item]) * size, size,
                  pass.out + item * size);
    }
  }

  void Backward(const BackwardPass& pass) const override {
    const size_t size = out().channels;
    for (size_t item = 0; item < pass.forward.layout.Items(in()); ++item) {
      float* own = pass.weight_slopes + static_cast<size_t>(pass.forward.in[item]) * size;
      for (size_t j = 0; j < size; ++j) own[j] += pass.out_slopes[item * size + j];
    }
  }
};

}  // namespace

LayerPointer MakeDense(const Shape& in, size_t units, Activation activation) {
  return std::make_unique<Dense>(in, units, activation);
}
LayerPointer MakeSilu(const Shape& in) { return std::make_unique<Silu>(in); }
LayerPointer MakeDropout(const Shape& in, double rate) {
  return std::make_unique<Dropout>(in, rate);
}
LayerPointer MakeEmbedding(const Shape& in, size_t size) {
  return std::make_unique<Embedding>(in, size);
}

}  // namespace fitd
