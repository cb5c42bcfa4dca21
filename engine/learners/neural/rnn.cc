#include "engine/learners/neural/network_learner.h"
#include "engine/learners/neural/network_params.h"
#include "engine/learners/param_rules.h"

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
                   "others with `spec.ignored_columns`");
    }
    const bool words = steps[0].kind == FeatureKind::kWord;
    FITD_RETURN_IF_ERROR(RefuseInactive(
        params(), {{!words, {"embedding_size"}, "on an array column, which has no words"}}));
    return Input{{words ? Shape::kWords : Shape::kSequence, steps.size()}};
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

absl::StatusOr<std::unique_ptr<const Learner>> CreateRnn(const Params& params) {
  FITD_RETURN_IF_ERROR(CheckNetworkParams(params));
  FITD_RETURN_IF_ERROR(RefuseInactive(params, {{params.Integers("hidden_layer_sizes").empty(),
                                                {"cell", "dropout"},
                                                "with hidden_layer_sizes=[]",
                                                "add a layer"}}));
  return std::make_unique<Rnn>(params);
}

}  // namespace

LearnerSpec RnnSpec() {
  using enum ParamType;
  LearnerSpec spec = NetworkSpec(
      "rnn", "A recurrent network, for sequences of any length and for the words of a text.",
      {{.name = "cell",
        .type = kChoice,
        .default_value = "lstm",
        .choices = {"lstm", "gru", "simple"},
        .help = "The kind of each recurrent layer."},
       SizesParam("hidden_layer_sizes", {64}, "The number of units in each recurrent layer."),
       {.name = "embedding_size",
        .type = kInteger,
        .default_value = 32.0,
        .range = {1, 65'536},
        .log_scale = true,
        .help = "The length of a word's embedding vector."},
       {.name = "pooling",
        .type = kChoice,
        .default_value = "auto",
        .choices = {"auto", "last", "max", "average"},
        .help =
            "How the steps' states are pooled into one vector; auto is last, or max for words."}},
      {3e-3, 0, 1.0});
  spec.traits.sparse = true;
  spec.traits.reads = Reads::kSequences;
  spec.create = CreateRnn;
  return spec;
}

}  // namespace fitd
