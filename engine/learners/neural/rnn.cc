#include "engine/learners/neural/network_learner.h"

namespace fitd {
namespace {

class Rnn final : public NetworkLearner {
 public:
  using NetworkLearner::NetworkLearner;

  FeatureNeeds needs() const override { return {.standardized = false, .sequences = true}; }

 private:
  absl::StatusOr<Input> FindInput(std::span<const FeatureInfo> features) const override {
    const std::span<const FeatureInfo> steps = features.subspan(CountDense(features));
    if (steps.empty() ||
        (steps[0].kind != FeatureKind::kChannel && steps[0].kind != FeatureKind::kWord)) {
      return Error(reason::kUnsuitableData,
                   "rnn needs an array column, or a text column; the option type=text makes one of "
                   "short texts");
    }
    if (steps.front().column != steps.back().column) {
      return Error(reason::kUnsuitableData,
                   "rnn reads one array or text column, but there are several; leave out the "
                   "others with --ignore");
    }
    return Input{
        {steps[0].kind == FeatureKind::kWord ? Shape::kWords : Shape::kSequence, steps.size()}};
  }

  std::string DefaultLayers(const Shape& input) const override {
    const bool words = input.kind == Shape::kWords;
    std::string layers =
        words ? fmt::format("embedding({}) ", params().Integer("embedding_size")) : "";
    for (const double units : params().Integers("hidden_layer_sizes")) {
      layers += fmt::format("{}({}) ", params().Choice("cell"), units) + DropoutLayer();
    }
    const std::string_view pooling = params().Choice("pooling");
    if (pooling == "auto") return layers + (words ? "global_max" : "last");
    return layers + (pooling == "last" ? "last" : fmt::format("global_{}", pooling));
  }
};

}  // namespace

LearnerSpec RnnSpec() {
  using enum ParamType;
  LearnerSpec spec = NetworkSpec(
      "rnn", "A recurrent network, for sequences of any length and for the words of a text.",
      {{"cell",
        kChoice,
        "lstm",
        {},
        {"lstm", "gru", "simple"},
        false,
        "What carries the state from one step to the next."},
       SizesParam("hidden_layer_sizes", {64}, "The units of each recurrent layer."),
       {"embedding_size",
        kInteger,
        32.0,
        {1, 65'536},
        {},
        true,
        "The numbers that stand for a word."},
       {"pooling",
        kChoice,
        "auto",
        {},
        {"auto", "last", "max", "average"},
        false,
        "What of the steps' states gives the answer; auto is last, or max for words."}},
      {3e-3, 0, 1.0});
  spec.traits.sparse = true;
  spec.traits.reads = Reads::kSequences;
  spec.create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
    FITD_RETURN_IF_ERROR(CheckNetworkParams(params, RnnSpec().params));
    return std::make_unique<Rnn>(params);
  };
  return spec;
}

}  // namespace fitd
