#pragma once

#include "engine/base/status.h"
#include "engine/learners/neural/layer.h"

namespace fitd {

// What a network takes of each row.
struct NetworkInput {
  Shape main;
  size_t side = 0;  // Numbers beside an image or a sequence. They join it where it becomes flat.
};

// A batch on its way through a network. It keeps its memory from one batch to the next.
struct Workspace {
  BatchLayout layout;
  std::vector<float> main;
  std::vector<float> side;
  // For each of the network's stages.
  std::vector<std::vector<float>> outs;
  std::vector<std::vector<float>> slopes;
  std::vector<std::vector<float>> scratch;
};

// Layers in a row, with skip connections, and a last dense layer without an activation.
class Network {
 public:
  static absl::StatusOr<Network> Build(std::string_view layers, const NetworkInput& input,
                                       size_t outputs);

  size_t weight_count() const { return weight_count_; }
  const std::vector<WeightMatrix>& matrices() const { return matrices_; }
  // About the multiply-adds, and the numbers that a workspace holds, for a row of so many steps.
  double Work(double steps) const;
  double Footprint(double steps) const;

  std::vector<float> Initialize(Random random) const;

  // Returns the last layer's results, row after row. `random` is for training, and else null.
  std::span<float> Forward(std::span<const float> weights, Workspace& room, Random* random) const;

  // The same as tensor operations, if every layer has them. There are no side numbers.
  std::optional<Tensor> Export(std::span<const float> weights, const Tensor& input) const;

  // Where the caller puts the loss's gradients for those results.
  std::span<float> OutputSlopes(Workspace& room) const;
  // Then this adds the gradients for the weights.
  void Backward(std::span<const float> weights, std::span<const float> transposed, Workspace& room,
                std::span<float> weight_slopes) const;

  struct Line {
    std::string layer;
    Shape out;
    size_t weights;
  };
  std::vector<Line> Lines() const;

 private:
  struct Stage {
    enum Kind { kLayer, kAdd, kJoin } kind;
    std::string name;
    Shape out;
    LayerPointer layer;
    size_t first_weight = 0;
    size_t source = 0;  // Of kAdd: the stage whose input it adds.
    double gain = 1;
  };

  absl::Status Append(std::string name, LayerPointer layer);
  absl::Status Flatten(bool within_skip);
  const Shape& shape() const { return stages_.empty() ? input_.main : stages_.back().out; }
  static float* InputOf(size_t stage, Workspace& room) {
    return stage == 0 ? room.main.data() : room.outs[stage - 1].data();
  }

  NetworkInput input_;
  bool has_joined_ = false;
  std::vector<Stage> stages_;
  std::vector<WeightMatrix> matrices_;
  size_t weight_count_ = 0;
};

}  // namespace fitd
