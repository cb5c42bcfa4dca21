// The parts that networks are made of. A layer holds no numbers: it is handed its weights, and the
// room to work in, so any number of threads may share it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/base/random.h"
#include "engine/math/tensor.h"

namespace fitd {

// What flows between two layers for each row or, in a sequence, for each step. An image runs row
// after row, with a pixel's channels side by side.
struct Shape {
  enum Kind : uint8_t { kFlat, kImage, kSequence, kWords };

  Kind kind = kFlat;
  // Of kWords: how many there are. Each step is then one number, that of its word.
  size_t channels = 0;
  size_t height = 1;
  size_t width = 1;
  // Of a table's features, if it is not empty: 0 for a number, 1 for an indicator, and else a
  // category's number of codes, of which the last stands for a missing value.
  std::vector<uint32_t> codes;

  size_t size() const { return kind == kWords ? 1 : height * width * channels; }
  bool has_steps() const { return kind == kSequence || kind == kWords; }
  bool operator==(const Shape&) const = default;
};

// How the rows of a batch are laid out. Sequences are ranked by falling length, and stored step by
// step: all first steps, then all second ones. So each step is one matrix, and nothing is padded.
struct BatchLayout {
  size_t rows = 0;
  std::vector<size_t> step_starts;  // Where each step's items start, and last their total.
  std::vector<size_t> row_of_rank;

  size_t steps() const { return step_starts.size() - 1; }
  size_t ActiveAt(size_t step) const { return step_starts[step + 1] - step_starts[step]; }
  size_t Items(const Shape& shape) const { return shape.has_steps() ? step_starts.back() : rows; }
};

struct ForwardPass {
  const BatchLayout& layout;
  const float* weights;
  const float* in;
  float* out;
  std::vector<float>& scratch;  // The layer's own, which lasts until its backward pass.
  Random* random;               // Null unless it is training.
};

struct BackwardPass {
  const ForwardPass& forward;
  const float* transposed;  // Laid out as the weights, with each matrix transposed.
  float* out_slopes;        // Of the loss. The layer may overwrite them.
  float* in_slopes;         // To be set; null if nobody needs them.
  float* weight_slopes;     // To be added to.
};

// A run of a layer's weights. Those that are in none are biases, and are not regularized.
struct WeightMatrix {
  size_t offset;
  size_t rows;
  size_t columns;
};

class Layer {
 public:
  Layer(Shape in, Shape out) : in_(std::move(in)), out_(std::move(out)) {}
  virtual ~Layer() = default;

  const Shape& in() const { return in_; }
  const Shape& out() const { return out_; }

  virtual size_t weight_count() const { return 0; }
  virtual std::vector<WeightMatrix> matrices() const { return {}; }
  // The weights are 0 so far. `gain` multiplies their usual size.
  virtual void Initialize(std::span<float> /*weights*/, double /*gain*/, Random& /*random*/) const {
  }
  // About the multiply-adds of a forward pass, for each row or step.
  virtual size_t work() const { return weight_count() + in_.size(); }

  virtual void Forward(const ForwardPass& pass) const = 0;
  virtual void Backward(const BackwardPass& pass) const = 0;
  // A prediction's forward pass on flat rows as tensor operations, if they can say the same.
  virtual std::optional<Tensor> Export(const float* /*weights*/, const Tensor& /*x*/) const {
    return std::nullopt;
  }

 private:
  Shape in_;
  Shape out_;
};

using LayerPointer = std::unique_ptr<const Layer>;

enum class Activation { kIdentity, kRelu, kTanh, kLogistic };
enum class Cell { kSimple, kLstm, kGru };

// A square window that slides over an image. Along a side of 1, as a row of numbers has, it is 1
// too.
struct Window {
  size_t size;
  size_t stride;
  size_t padding;

  Window Along(size_t side) const { return side == 1 ? Window{1, 1, 0} : *this; }
  // 0 if it does not fit.
  size_t Places(size_t side) const {
    return side + 2 * padding < size ? 0 : (side + 2 * padding - size) / stride + 1;
  }
  Shape Over(const Shape& image, size_t channels) const {
    return {Shape::kImage, channels, Along(image.height).Places(image.height),
            Along(image.width).Places(image.width)};
  }
};

LayerPointer MakeDense(const Shape& in, size_t units, Activation activation);
LayerPointer MakeConvolution(const Shape& in, size_t filters, Window window, Activation activation);
// A window of the size 0 is the whole image.
LayerPointer MakeImagePooling(const Shape& in, Window window, bool takes_max);
LayerPointer MakeDropout(const Shape& in, double rate);
LayerPointer MakeSilu(const Shape& in);
// `frequency` is the standard deviation of the numbers' initial frequencies.
LayerPointer MakeFeatureEmbedding(const Shape& in, double frequency);
LayerPointer MakeEmbedding(const Shape& in, size_t size);
LayerPointer MakeRecurrent(const Shape& in, size_t units, Cell cell);

enum class Reduction { kLast, kMean, kMax };
// From a sequence to one vector.
LayerPointer MakeStepPooling(const Shape& in, Reduction reduction);

// Grows `buffer` to at least `size`, and never shrinks it.
inline float* Reserve(std::vector<float>& buffer, size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return buffer.data();
}

}  // namespace fitd
