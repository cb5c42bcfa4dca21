#include <algorithm>

#include "engine/base/wording.h"
#include "engine/learners/neural/network_learner.h"
#include "engine/learners/neural/network_params.h"
#include "engine/learners/param_rules.h"

namespace fitd {
namespace {

class Cnn final : public NetworkLearner {
 public:
  using NetworkLearner::NetworkLearner;

 private:
  // The first array column or, given a shape, the first features.
  absl::StatusOr<Input> FindInput(std::span<const FeatureInfo> features) const override {
    const auto array = std::ranges::find_if(
        features, [](const FeatureInfo& feature) { return feature.image[0] > 0; });
    const bool has_array = array != features.end();
    const size_t first = has_array ? array - features.begin() : 0;
    if (params().Choice("input_shape") == "auto") {
      if (has_array)
        return Input{{Shape::kImage, array->image[2], array->image[0], array->image[1]}, first};
      return Error(reason::kUnsuitableData,
                   "cnn needs an array column, or, with one column per pixel, the parameter "
                   "input_shape, as in [28,28]");
    }
    std::vector<double> sides = params().Integers("input_shape");
    if (sides.empty() || sides.size() > 3) {
      return Error(reason::kInvalidParameter,
                   "input_shape must be [length], [height,width] or [height,width,channels]");
    }
    if (sides.size() == 1) sides.insert(sides.begin(), 1);
    sides.resize(3, 1);
    const Shape shape{Shape::kImage, static_cast<size_t>(sides[2]), static_cast<size_t>(sides[0]),
                      static_cast<size_t>(sides[1])};
    const size_t available =
        has_array ? size_t{array->image[0]} * array->image[1] * array->image[2] : features.size();
    // With columns to spare, a stray one in front would shift every pixel unnoticed.
    if (shape.size() == available) return Input{shape, first};
    return Error(reason::kUnsuitableData, "input_shape is for {}, but {} {}{}",
                 Count(shape.size(), "number"), has_array ? "the array has" : "the columns give",
                 available,
                 has_array ? "" : "; leave out all but the pixels with `spec.ignored_columns`");
  }

  std::string DefaultLayers(const Shape& input) const override {
    const Params& given = params();
    const auto size = static_cast<size_t>(given.Integer("kernel_size"));
    const auto stride = static_cast<size_t>(given.Integer("stride"));
    const bool pads = given.Choice("padding") == "same";
    const auto convolution = [&](double filters, bool keeps_shape) {
      std::string text = fmt::format("conv({}", filters);
      if (size != 3) text += fmt::format(", size={}", size);
      if (!keeps_shape && stride != 1) text += fmt::format(", stride={}", stride);
      if (!keeps_shape && !pads) text += ", padding=valid";
      if (given.Choice("activation") != "relu")
        text += fmt::format(", activation={}", given.Choice("activation"));
      return text + ") ";
    };
    std::string layers;
    Shape shape = input;
    for (const double filters : given.Integers("filters")) {
      layers += convolution(filters, /*keeps_shape=*/false);
      if (given.Boolean("residual"))
        layers += "[ " + convolution(filters, true) + convolution(filters, true) + "] ";
      shape = Window{size, stride, pads ? (size - 1) / 2 : 0}.Over(shape, 1);
      if (given.Choice("pooling") == "none" || std::max(shape.height, shape.width) < 4) continue;
      layers += fmt::format("{}_pool ", given.Choice("pooling"));
      shape = Window{2, 2, 0}.Over(shape, 1);
    }
    for (const double units : given.Integers("hidden_layer_sizes")) layers += DenseLayer(units);
    return layers;
  }
};

absl::StatusOr<std::unique_ptr<const Learner>> CreateCnn(const Params& params) {
  FITD_RETURN_IF_ERROR(CheckNetworkParams(params));
  const bool no_filters = params.Integers("filters").empty();
  const bool no_dense = params.Integers("hidden_layer_sizes").empty();
  FITD_RETURN_IF_ERROR(RefuseInactive(
      params, {{no_filters,
                {"kernel_size", "stride", "padding", "pooling", "residual"},
                "with filters=[]",
                "add a convolution"},
               {no_dense, {"dropout"}, "with hidden_layer_sizes=[]", "add a layer"},
               {no_filters && no_dense, {"activation"}, "without hidden layers", "add one"}}));
  return std::make_unique<Cnn>(params);
}

}  // namespace

LearnerSpec CnnSpec() {
  using enum ParamType;
  LearnerSpec spec = NetworkSpec(
      "cnn", "A convolutional network, for images and other arrays of one shape.",
      {{.name = "input_shape",
        .type = kIntegers,
        .default_value = "auto",
        .range = {1, 65'536},
        .choices = {"auto"},
        .help = "The height, the width and any channels of the image that the columns form; auto "
                "is the array column's."},
       SizesParam("filters", {32, 64}, "The number of output channels of each convolution."),
       {.name = "kernel_size",
        .type = kInteger,
        .default_value = 3.0,
        .range = {1, 256},
        .help = "The side length of a filter."},
       {.name = "stride",
        .type = kInteger,
        .default_value = 1.0,
        .range = {1, 256},
        .help = "How far a filter moves from one position to the next."},
       {.name = "padding",
        .type = kChoice,
        .default_value = "same",
        .choices = {"same", "valid"},
        .help = "Whether zero padding preserves the image's size."},
       {.name = "pooling",
        .type = kChoice,
        .default_value = "max",
        .choices = {"max", "average", "none"},
        .help = "The pooling that halves the image's sides after each convolution."},
       {.name = "residual",
        .type = kBoolean,
        .default_value = false,
        .help = "Whether two more convolutions, with a skip connection, follow each."},
       SizesParam("hidden_layer_sizes", {128},
                  "The number of units in each dense layer after the convolutions."),
       ActivationParam()},
      {1e-3, 0.3, "none"});
  spec.traits.reads = Reads::kImages;
  spec.create = CreateCnn;
  return spec;
}

}  // namespace fitd
