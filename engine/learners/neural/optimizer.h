#pragma once

#include "engine/learners/neural/network.h"

namespace fitd {

struct OptimizerPlan {
  bool adam = true;       // Else gradient descent with momentum.
  double momentum = 0.9;  // Of Adam: the decay rate of the gradients' mean.
  double l1 = 0;
  double l2 = 0;
  double clip_norm = 0;        // 0 for none.
  float square_rate = 0.999F;  // Of Adam: the decay rate of the mean of their squares.
  // Each step takes this times the rate off the matrices (Loshchilov and Hutter, 2019).
  double weight_decay = 0;
};

// A network's weights, and the steps on them.
class Optimizer {
 public:
  Optimizer(const Network& network, std::vector<float> weights, const OptimizerPlan& plan);

  const std::vector<float>& weights() const { return weights_; }
  const std::vector<float>& transposed() const { return transposed_; }

  // Steps against the sum of the shards' gradients, and sets those to 0.
  void Step(std::span<std::vector<float>> shards, double rate);

 private:
  // Whole rows of a matrix, or some biases: small enough to stay in cache through a step.
  struct Piece {
    size_t begin;
    size_t end;
    WeightMatrix matrix;  // With no columns for biases.
  };

  void Cut(size_t begin, size_t end, const WeightMatrix& matrix);
  template <typename Visit>
  void ForEachChunkOf(Visit visit);
  static void Gather(const Piece& piece, std::span<std::vector<float>> shards);
  void Update(const Piece& piece, float* slopes, float factor, double rate);
  void Transpose(const Piece& piece);

  OptimizerPlan plan_;
  std::vector<float> weights_;
  std::vector<float> transposed_;
  std::vector<float> means_;
  std::vector<float> squares_;
  std::vector<Piece> pieces_;
  std::vector<double> norms_;
  double mean_decay_ = 1;  // Adam's two rates, to the power of the steps so far.
  double square_decay_ = 1;
};

}  // namespace fitd
