#include <algorithm>
#include "engine/learners/neural/network_learner.h"
#include "engine/learners/neural/network_params.h"
#include "engine/learners/param_rules.h"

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

absl::StatusOr<std::unique_ptr<const Learner>> CreateMlp(const Params& params) {
  FITD_RETURN_IF_ERROR(CheckNetworkParams(params));
  const std::vector<double> sizes = params.Integers("hidden_layer_sizes");
  FITD_RETURN_IF_ERROR(RefuseInactive(
      params,
      {{sizes.empty(), {"activation", "dropout"}, "with hidden_layer_sizes=[]", "add a layer"},
       {std::ranges::adjacent_find(sizes) == sizes.end(),
        {"residual"},
        "unless two hidden layers in a row have the same size",
        "change hidden_layer_sizes"}}));
  return std::make_unique<Mlp>(params);
}

}  // namespace

LearnerSpec MlpSpec() {
  LearnerSpec spec = NetworkSpec(
      "mlp", "A multilayer perceptron: a neural network of dense layers.",
      {SizesParam("hidden_layer_sizes", {128, 128}, "The number of units in each hidden layer."),
       ActivationParam(),
       {.name = "residual",
        .type = ParamType::kBoolean,
        .default_value = false,
        .help = "Whether a layer as wide as the one before has a skip connection, which helps deep "
                "networks learn."}},
      {1e-3, 0, "none"});
  spec.create = CreateMlp;
  return spec;
}

}  // namespace fitd
