#include "engine/learners/neural/network_learner.h"

namespace fitd {
namespace {

class Mlp final : public NetworkLearner {
 public:
  using NetworkLearner::NetworkLearner;

 private:
  absl::StatusOr<Input> FindInput(std::span<const FeatureInfo> features) const override {
    return Input{{Shape::kFlat, features.size()}};
  }

  std::string DefaultLayers(const Shape& /*input*/) const override {
    std::string layers;
    double before = 0;
    for (const double units : params().Integers("hidden_layer_sizes")) {
      const bool skips = std::exchange(before, units) == units && params().Boolean("residual");
      layers += skips ? "[ " + DenseLayer(units) + "] " : DenseLayer(units);
    }
    return layers;
  }
};

}  // namespace

LearnerSpec MlpSpec() {
  LearnerSpec spec =
      NetworkSpec("mlp", "A neural network of dense layers.",
                  {SizesParam("hidden_layer_sizes", {128, 128}, "The units of each hidden layer."),
                   ActivationParam(),
                   {"residual",
                    ParamType::kBoolean,
                    false,
                    {},
                    {},
                    false,
                    "Whether a layer as wide as the one before adds to its input, which lets deep "
                    "networks learn."}},
                  {1e-3, 0, "none"});
  spec.create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
    FITD_RETURN_IF_ERROR(CheckNetworkParams(params, MlpSpec().params));
    return std::make_unique<Mlp>(params);
  };
  return spec;
}

}  // namespace fitd
