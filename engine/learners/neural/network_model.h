#pragma once

#include "engine/learners/neural/input_scaler.h"

namespace fitd {

// All of a network's model but its weights.
struct NetworkDesign {
  std::string layers;
  InputScaler scaler;
  Network network;
  std::vector<Standard> targets;  // Empty for classes.
  size_t outputs;
  bool log_link = false;  // Whether the results are the logarithms of the standardized targets.

  static absl::StatusOr<std::shared_ptr<const NetworkDesign>> Create(std::string layers,
                                                                     InputScaler scaler,
                                                                     std::vector<Standard> targets,
                                                                     size_t outputs,
                                                                     bool log_link = false);
};

// A result beyond this would overflow a float in training.
inline constexpr float kMaxExponent = 20;

// Each layer with its results and its number of weights.
LearnedTable LayerTable(const Network& network);

class NetworkModel final : public Model {
 public:
  NetworkModel(std::shared_ptr<const NetworkDesign> design, std::vector<float> weights)
      : design_(std::move(design)), weights_(std::move(weights)) {}
  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape);

  const std::shared_ptr<const NetworkDesign>& design() const { return design_; }
  const std::vector<float>& weights() const { return weights_; }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override;
  std::optional<Tensor> Export(const Tensor& features, const ModelShape& shape) const override;
  void Save(ArchiveWriter out) const override;

 private:
  std::shared_ptr<const NetworkDesign> design_;
  std::vector<float> weights_;
};

}  // namespace fitd
