#include "engine/learners/neural/network.h"

#include <algorithm>

#include "engine/learners/neural/layer_text.h"

namespace fitd {
namespace {

constexpr size_t kMaxWeights = size_t{1} << 27;
constexpr size_t kMaxLayerSize = size_t{1} << 24;
constexpr size_t kMaxLayerWork = size_t{1} << 32;

}  // namespace

absl::Status Network::Append(std::string name, LayerPointer layer) {
  // Within these, no size overflows on its way to the next check.
  if (layer->out().size() > kMaxLayerSize || weight_count_ + layer->weight_count() > kMaxWeights ||
      layer->work() > kMaxLayerWork) {
    return Error(reason::kLimitExceeded,
                 "it is too large: a network may have {} weights, and a layer {} outputs per row",
                 kMaxWeights, kMaxLayerSize);
  }
  for (const auto [offset, rows, columns] : layer->matrices())
    matrices_.push_back({weight_count_ + offset, rows, columns});
  const size_t first = std::exchange(weight_count_, weight_count_ + layer->weight_count());
  Shape out = layer->out();
  stages_.push_back({Stage::kLayer, std::move(name), std::move(out), std::move(layer), first});
  return absl::OkStatus();
}

// Lets the side numbers in, once.
absl::Status Network::Flatten(bool within_skip) {
  if (input_.side == 0 || has_joined_ || shape().has_steps()) return absl::OkStatus();
  if (within_skip)
    return Error(reason::kInvalidParameter,
                 "the other columns join here, so it cannot be within a skip connection");
  has_joined_ = true;
  stages_.push_back(
      {Stage::kJoin, "(the other columns join)", {Shape::kFlat, shape().size() + input_.side}});
  return absl::OkStatus();
}

absl::StatusOr<Network> Network::Build(std::string_view layers, const NetworkInput& input,
                                       size_t outputs) {
  FITD_ASSIGN_OR_RETURN(const std::vector<LayerSpec> specs, ParseLayers(layers));
  const auto skips = static_cast<double>(std::ranges::count(specs, "]", &LayerSpec::name));
  Network network;
  network.input_ = input;
  std::vector<std::pair<size_t, Shape>> open;
  const auto add = [&](const LayerSpec& spec) -> absl::Status {
    if (spec.name == "[") {
      if (network.shape().kind == Shape::kFlat)
        FITD_RETURN_IF_ERROR(network.Flatten(!open.empty()));
      open.emplace_back(network.stages_.size(), network.shape());
    } else if (spec.name == "]") {
      const auto [source, shape] = open.back();
      open.pop_back();
      if (shape != network.shape() || shape.kind == Shape::kWords) {
        return Error(reason::kInvalidParameter, "it cannot add {} to {}", Describe(shape),
                     Describe(network.shape()));
      }
      // Branches that start small keep a deep stack's signal at its size (Zhang, Dauphin and Ma,
      // 2019).
      for (Stage& stage : std::span(network.stages_).subspan(source))
        stage.gain /=
            std::pow(4 * skips, 0.5 / static_cast<double>(network.stages_.size() - source));
      network.stages_.push_back(
          {.kind = Stage::kAdd, .name = "(skip connection)", .out = shape, .source = source});
    } else {
      if (spec.name == "feature_embedding" && !network.stages_.empty())
        return Error(reason::kInvalidParameter, "it must be the first layer");
      if (spec.name == "dense") FITD_RETURN_IF_ERROR(network.Flatten(!open.empty()));
      FITD_ASSIGN_OR_RETURN(LayerPointer layer, MakeLayer(spec, network.shape()));
      return network.Append(spec.name, std::move(layer));
    }
    return absl::OkStatus();
  };
  for (const LayerSpec& spec : specs) FITD_RETURN_IF_ERROR(InContext(spec.place, add(spec)));
  if (network.shape().has_steps()) {
    return Error(reason::kInvalidParameter,
                 "the layers end in {}; reduce it with last, global_max or global_average",
                 Describe(network.shape()));
  }
  FITD_RETURN_IF_ERROR(network.Flatten(/*within_skip=*/false));
  FITD_RETURN_IF_ERROR(InContext(
      "the output layer",
      network.Append("(output)", MakeDense(network.shape(), outputs, Activation::kIdentity))));
  network.stages_.back().gain = 0.5;
  return network;
}

double Network::Work(double steps) const {
  double work = 0;
  for (const Stage& stage : stages_) {
    if (stage.layer)
      work +=
          static_cast<double>(stage.layer->work()) * (stage.layer->in().has_steps() ? steps : 1);
  }
  return work;
}

// A step of a recurrent layer keeps up to 11 numbers for each of its results.
double Network::Footprint(double steps) const {
  double numbers = 0;
  for (const Stage& stage : stages_)
    numbers += static_cast<double>(stage.out.size()) * (stage.out.has_steps() ? 13 * steps : 2);
  return numbers;
}

std::vector<float> Network::Initialize(Random random) const {
  std::vector<float> weights(weight_count_);
  for (const Stage& stage : stages_) {
    if (stage.layer)
      stage.layer->Initialize(
          std::span(weights).subspan(stage.first_weight, stage.layer->weight_count()), stage.gain,
          random);
  }
  return weights;
}

std::span<float> Network::Forward(std::span<const float> weights, Workspace& room,
                                  Random* random) const {
  for (auto* buffers : {&room.outs, &room.slopes, &room.scratch})
    buffers->resize(std::max(buffers->size(), stages_.size()));
  for (size_t i = 0; i < stages_.size(); ++i) {
    const Stage& stage = stages_[i];
    const size_t size = room.layout.Items(stage.out) * stage.out.size();
    const float* in = InputOf(i, room);
    float* out = Reserve(room.outs[i], size);
    if (stage.kind == Stage::kLayer) {
      stage.layer->Forward(
          {room.layout, weights.data() + stage.first_weight, in, out, room.scratch[i], random});
    } else if (stage.kind == Stage::kAdd) {
      std::transform(in, in + size, InputOf(stage.source, room), out, std::plus());
    } else {
      const size_t own = stage.out.size() - input_.side;
      for (size_t row = 0; row < room.layout.rows; ++row) {
        out = std::copy_n(&room.side[row * input_.side], input_.side,
                          std::copy_n(in + row * own, own, out));
      }
    }
  }
  return {room.outs[stages_.size() - 1].data(), room.layout.rows * shape().size()};
}

std::optional<Tensor> Network::Export(std::span<const float> weights, const Tensor& input) const {
  std::vector inputs = {input};  // Of each stage.
  for (const Stage& stage : stages_) {
    const std::optional<Tensor> out =
        stage.kind == Stage::kAdd
            ? inputs.back() + inputs[stage.source]
            : stage.layer->Export(weights.data() + stage.first_weight, inputs.back());
    if (!out) return std::nullopt;
    inputs.push_back(*out);
  }
  return inputs.back();
}

std::span<float> Network::OutputSlopes(Workspace& room) const {
  const size_t size = room.layout.rows * shape().size();
  return {Reserve(room.slopes[stages_.size() - 1], size), size};
}

void Network::Backward(std::span<const float> weights, std::span<const float> transposed,
                       Workspace& room, std::span<float> weight_slopes) const {
  for (size_t i = stages_.size(); i-- > 0;) {
    const Stage& stage = stages_[i];
    const Shape& in = i == 0 ? input_.main : stages_[i - 1].out;
    const size_t in_size = room.layout.Items(in) * in.size();
    float* out_slopes = room.slopes[i].data();
    float* in_slopes = i == 0 ? nullptr : Reserve(room.slopes[i - 1], in_size);
    if (stage.kind == Stage::kLayer) {
      const ForwardPass forward{room.layout,      weights.data() + stage.first_weight,
                                InputOf(i, room), room.outs[i].data(),
                                room.scratch[i],  nullptr};
      stage.layer->Backward({forward, transposed.data() + stage.first_weight, out_slopes, in_slopes,
                             weight_slopes.data() + stage.first_weight});
    }
    if (i == 0) break;
    if (stage.kind == Stage::kAdd) std::copy_n(out_slopes, in_size, in_slopes);
    for (size_t row = 0; row < room.layout.rows && stage.kind == Stage::kJoin; ++row) {
      std::copy_n(out_slopes + row * stage.out.size(), in.size(), in_slopes + row * in.size());
    }
    for (size_t later = i; later < stages_.size(); ++later) {
      if (stages_[later].kind != Stage::kAdd || stages_[later].source != i) continue;
      std::transform(in_slopes, in_slopes + in_size, room.slopes[later].data(), in_slopes,
                     std::plus());
    }
  }
}

std::vector<Network::Line> Network::Lines() const {
  std::vector<Line> lines;
  lines.reserve(stages_.size());
  for (const Stage& stage : stages_)
    lines.push_back({stage.name, stage.out, stage.layer ? stage.layer->weight_count() : 0});
  return lines;
}

}  // namespace fitd
