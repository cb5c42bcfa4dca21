// Convolution and pooling.
#include <algorithm>

#include <cstring>
#include "engine/learners/neural/affine.h"

namespace fitd {
namespace {

// Each place's patch of the image becomes a row of a matrix, and the filters are one product with
// it.
class Convolution final : public Layer {
 public:
  Convolution(const Shape& in, size_t filters, Window window, Activation activation)
      : Layer(in, window.Over(in, filters)),
        down_(window.Along(in.height)),
        across_(window.Along(in.width)),
        padded_row_((in.width + 2 * across_.padding) * in.channels),
        padded_size_((in.height + 2 * down_.padding) * padded_row_),
        places_(out().height * out().width),
        affine_{down_.size * across_.size * in.channels, filters, activation} {}

  size_t weight_count() const override { return affine_.end(); }
  std::vector<WeightMatrix> matrices() const override { return {affine_.matrix()}; }
  void Initialize(std::span<float> weights, double gain, Random& random) const override {
    affine_.Initialize(weights, gain, random);
  }
  size_t work() const override { return places_ * affine_.end() + padded_size_; }

  void Forward(const ForwardPass& pass) const override {
    for (size_t row = 0; row < pass.layout.rows; ++row) {
      affine_.Forward(pass.weights, Unfold(pass.in + row * in().size(), pass.scratch), places_,
                      pass.out + row * out().size());
    }
  }

  void Backward(const BackwardPass& pass) const override {
    const ForwardPass& forward = pass.forward;
    for (size_t row = 0; row < forward.layout.rows; ++row) {
      float* slopes = pass.out_slopes + row * out().size();
      affine_.UndoActivation(forward.out + row * out().size(), places_, slopes);
      float* patches = Unfold(forward.in + row * in().size(), forward.scratch);
      affine_.AddWeightSlopes(patches, slopes, places_, pass.weight_slopes);
      if (pass.in_slopes == nullptr) continue;
      affine_.PassBack(pass.transposed, slopes, places_, patches);
      Fold(forward.scratch, pass.in_slopes + row * in().size());
    }
  }

 private:
  static constexpr size_t kCopyStep = 8;

  // Calls visit(where in the padded image, where among the patches) for each row of each patch.
  template <typename Visit>
  void ForEachRun(Visit visit) const {
    const size_t run = across_.size * in().channels;
    size_t at = 0;
    for (size_t y = 0; y < out().height; ++y) {
      for (size_t x = 0; x < out().width; ++x) {
        const size_t corner = y * down_.stride * padded_row_ + x * across_.stride * in().channels;
        for (size_t line = 0; line < down_.size; ++line, at += run)
          visit(corner + line * padded_row_, at, run);
      }
    }
  }

  size_t PaddedRowOf(size_t y) const {
    return (y + down_.padding) * padded_row_ + across_.padding * in().channels;
  }

  // The scratch space holds the padded image, and then the patches, which it returns.
  float* Unfold(const float* image, std::vector<float>& scratch) const {
    float* padded = Reserve(scratch, padded_size_ + places_ * affine_.inputs + 2 * kCopyStep);
    float* patches = padded + padded_size_ + kCopyStep;
    const size_t row = in().width * in().channels;
    std::fill_n(padded, padded_size_, 0.0F);
    for (size_t y = 0; y < in().height; ++y)
      std::copy_n(image + y * row, row, padded + PaddedRowOf(y));
    // Runs are short, so copies of a fixed size beat calls. What one writes too much, the next
    // replaces.
    ForEachRun([&](size_t from, size_t to, size_t run) {
      for (size_t i = 0; i < run; i += kCopyStep)
        std::memcpy(patches + to + i, padded + from + i, kCopyStep * sizeof(float));
    });
    return patches;
  }

  // Adds up the patches' slopes where they overlap.
  void Fold(std::vector<float>& scratch, float* image) const {
    float* __restrict padded = scratch.data();
    const float* __restrict patches = padded + padded_size_ + kCopyStep;
    std::fill_n(padded, padded_size_, 0.0F);
    ForEachRun([&](size_t to, size_t from, size_t run) {
      for (size_t i = 0; i < run; ++i) padded[to + i] += patches[from + i];
    });
    const size_t row = in().width * in().channels;
    for (size_t y = 0; y < in().height; ++y)
      std::copy_n(padded + PaddedRowOf(y), row, image + y * row);
  }

  Window down_;
  Window across_;
  size_t padded_row_;
  size_t padded_size_;
  size_t places_;
  Affine affine_;
};

class ImagePooling final : public Layer {
 public:
  ImagePooling(const Shape& in, Window down, Window across, bool takes_max)
      : Layer(in, {Shape::kImage, in.channels, down.Places(in.height), across.Places(in.width)}),
        down_(down),
        across_(across),
        takes_max_(takes_max),
        fraction_(1 / static_cast<float>(down.size * across.size)) {}

  size_t work() const override { return out().size() * down_.size * across_.size; }

  void Forward(const ForwardPass& pass) const override {
    const size_t channels = in().channels;
    ForEachPair(pass.layout.rows, [&](size_t from, size_t to, bool is_first) {
      const float* __restrict x = pass.in + from;
      float* __restrict y = pass.out + to;
      const float fraction = fraction_;
      if (takes_max_) {
        for (size_t c = 0; c < channels; ++c) y[c] = is_first || x[c] > y[c] ? x[c] : y[c];
      } else {
        for (size_t c = 0; c < channels; ++c) y[c] = (is_first ? 0 : y[c]) + fraction * x[c];
      }
    });
  }

  void Backward(const BackwardPass& pass) const override {
    if (pass.in_slopes == nullptr) return;
    const size_t channels = in().channels;
    std::fill_n(pass.in_slopes, pass.forward.layout.rows * in().size(), 0.0F);
    ForEachPair(pass.forward.layout.rows, [&](size_t from, size_t to, bool /*is_first*/) {
      const float* __restrict x = pass.forward.in + from;
      const float* __restrict y = pass.forward.out + to;
      float* __restrict in_slopes = pass.in_slopes + from;
      float* __restrict out_slopes = pass.out_slopes + to;
      const float fraction = fraction_;
      if (!takes_max_) {
        for (size_t c = 0; c < channels; ++c) in_slopes[c] += fraction * out_slopes[c];
        return;
      }
      // The first pixel that reaches the maximum takes all of the slope.
      for (size_t c = 0; c < channels; ++c) {
        const float slope = out_slopes[c];
        const float taken = x[c] == y[c] ? slope : 0;
        in_slopes[c] += taken;
        out_slopes[c] = slope - taken;
      }
    });
  }

 private:
  // Calls visit(a pixel, the place that pools it, whether it is that place's first).
  template <typename Visit>
  void ForEachPair(size_t rows, Visit visit) const {
    const size_t channels = in().channels;
    const size_t line = in().width * channels;
    size_t to = 0;
    for (size_t row = 0; row < rows; ++row) {
      for (size_t y = 0; y < out().height; ++y) {
        for (size_t x = 0; x < out().width; ++x, to += channels) {
          const size_t corner =
              row * in().size() + y * down_.stride * line + x * across_.stride * channels;
          for (size_t i = 0; i < down_.size; ++i) {
            for (size_t j = 0; j < across_.size; ++j)
              visit(corner + i * line + j * channels, to, i + j == 0);
          }
        }
      }
    }
  }

  Window down_;
  Window across_;
  bool takes_max_;
  float fraction_;
};

}  // namespace

LayerPointer MakeConvolution(const Shape& in, size_t filters, Window window,
                             Activation activation) {
  return std::make_unique<Convolution>(in, filters, window, activation);
}

LayerPointer MakeImagePooling(const Shape& in, Window window, bool takes_max) {
  const auto along = [&](size_t side) {
    return window.size == 0 ? Window{side, 1, 0} : window.Along(side);
  };
  return std::make_unique<ImagePooling>(in, along(in.height), along(in.width), takes_max);
}

}  // namespace fitd
