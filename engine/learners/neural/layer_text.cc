#include "engine/learners/neural/layer_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "engine/base/wording.h"

namespace fitd {
namespace {

constexpr size_t kMaxLayers = 1000;
constexpr double kMaxUnits = 65'536;
constexpr double kMaxWindow = 256;

// The first option of each may be given without its name.
const std::map<std::string, std::vector<ParamSpec>>& LayerOptions() {
  using enum ParamType;
  static const auto& options = *new auto([] {
    const ParamSpec activation{
        "activation", kChoice, "relu", {}, {"relu", "tanh", "logistic", "identity"}};
    const ParamSpec units{"units", kInteger, 64.0, {1, kMaxUnits}};
    const std::vector<ParamSpec> pool = {{"size", kInteger, 2.0, {1, kMaxWindow}},
                                         {"stride", kInteger, "size", {1, kMaxWindow}, {"size"}}};
    return std::map<std::string, std::vector<ParamSpec>>{
        {"dense", {units, activation}},
        {"conv",
         {{"filters", kInteger, 32.0, {1, kMaxUnits}},
          {"size", kInteger, 3.0, {1, kMaxWindow}},
          {"stride", kInteger, 1.0, {1, kMaxWindow}},
          {"padding", kInteger, "same", {0, kMaxWindow}, {"same", "valid"}},
          activation}},
        {"max_pool", pool},
        {"average_pool", pool},
        {"global_max", {}},
        {"global_average", {}},
        {"last", {}},
        {"dropout", {{"rate", kNumber, 0.5, {0, 1, false, true}}}},
        {"silu", {}},
        {"feature_embedding", {{"frequency", kNumber, 0.1, {0, 1000}}}},
        {"embedding", {units}},
        {"simple", {units}},
        {"lstm", {units}},
        {"gru", {units}}};
  }());
  return options;
}

absl::StatusOr<Params> ParseOptions(const std::string& name, const std::string& text) {
  const auto table = LayerOptions().find(name);
  if (table == LayerOptions().end()) {
    std::vector<std::string> names;
    for (const auto& [known, options] : LayerOptions()) names.push_back(known);
    return Error(reason::kInvalidParameter, "there is no such layer; {}", Suggest(name, names));
  }
  ParamMap given;
  for (const std::string& part :
       std::vector<std::string>(absl::StrSplit(text, ',', absl::SkipWhitespace()))) {
    const size_t equals = part.find('=');
    const bool named = equals != std::string::npos;
    if (!named && (!given.empty() || table->second.empty())) {
      return Error(reason::kInvalidParameter, "write {} as KEY=VALUE", Quote(part));
    }
    const std::string key = named ? std::string(absl::StripAsciiWhitespace(part.substr(0, equals)))
                                  : table->second[0].name;
    const std::string value(absl::StripAsciiWhitespace(part.substr(named ? equals + 1 : 0)));
    double number = 0;
    if (!given.emplace(key, absl::SimpleAtod(value, &number) ? ParamValue(number) : value).second) {
      return Error(reason::kInvalidParameter, "{} is given twice", Quote(key));
    }
  }
  return Params::Resolve(table->second, given, "option", name);
}

Activation ActivationOf(const Params& options) {
  const std::string_view name = options.Choice("activation");
  if (name == "relu") return Activation::kRelu;
  if (name == "tanh") return Activation::kTanh;
  return name == "logistic" ? Activation::kLogistic : Activation::kIdentity;
}

absl::StatusOr<LayerPointer> MakeImageLayer(const LayerSpec& spec, const Shape& in) {
  const Params& options = spec.options;
  const auto size = static_cast<size_t>(options.Integer("size"));
  Window window{
      size,
      options.Choice("stride").empty() ? static_cast<size_t>(options.Integer("stride")) : size, 0};
  if (spec.name == "conv" && options.Choice("padding") != "valid") {
    window.padding =
        options.Choice("padding") == "same" ? (size - 1) / 2 : options.Integer("padding");
  }
  if (window.Over(in, 1).size() == 0) {
    return Error(reason::kInvalidParameter, "a window of {} does not fit in {}", size,
                 Describe(in));
  }
  if (spec.name != "conv") return MakeImagePooling(in, window, spec.name == "max_pool");
  return MakeConvolution(in, options.Integer("filters"), window, ActivationOf(options));
}

}  // namespace

absl::StatusOr<std::vector<LayerSpec>> ParseLayers(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n,";
  std::vector<LayerSpec> layers;
  size_t count = 0;
  int open = 0;
  while (!(text = text.substr(std::min(text.find_first_not_of(kSpaces), text.size()))).empty()) {
    if (layers.size() == kMaxLayers)
      return Error(reason::kLimitExceeded, "a network may have at most {} layers", kMaxLayers);
    if (text[0] == '[' || text[0] == ']') {
      open += text[0] == '[' ? 1 : -1;
      if (open < 0) break;
      layers.push_back({std::string(1, text[0]),
                        {},
                        fmt::format("the skip connection that ends after layer {}", count)});
      text.remove_prefix(1);
      continue;
    }
    const size_t name_end = std::min(text.find_first_of(" \t\r\n,([]"), text.size());
    const size_t next = text.find_first_not_of(' ', name_end);
    const bool has_options = next != std::string_view::npos && text[next] == '(';
    const size_t close = has_options ? text.find(')', next) : name_end - 1;
    LayerSpec& layer = layers.emplace_back(LayerSpec{std::string(text.substr(0, name_end))});
    layer.place =
        fmt::format("layer {}, {}", ++count,
                    Quote(close == std::string_view::npos ? text : text.substr(0, close + 1)));
    if (close == std::string_view::npos)
      return Error(reason::kInvalidParameter, "{}: its ( is never closed", layer.place);
    absl::StatusOr<Params> options = ParseOptions(
        layer.name, std::string(has_options ? text.substr(next + 1, close - next - 1) : ""));
    if (!options.ok()) return InContext(layer.place, options.status());
    layer.options = *std::move(options);
    text.remove_prefix(close + 1);
  }
  if (open == 0) return layers;
  return Error(reason::kInvalidParameter,
               "after layer {}, the [ and ] of a skip connection do not pair up", count);
}

absl::StatusOr<LayerPointer> MakeLayer(const LayerSpec& spec, const Shape& in) {
  const std::string& name = spec.name;
  const auto needs = [&](std::string_view what) {
    return Error(reason::kInvalidParameter, "it needs {}, but gets {}", what, Describe(in));
  };
  if (name == "embedding") {
    if (in.kind != Shape::kWords) return needs("the words of a text column");
    return MakeEmbedding(in, spec.options.Integer("units"));
  }
  if (in.kind == Shape::kWords) return needs("an embedding before it");
  if (name == "dense")
    return MakeDense(in, spec.options.Integer("units"), ActivationOf(spec.options));
  if (name == "dropout") return MakeDropout(in, spec.options.Number("rate"));
  if (name == "silu") return MakeSilu(in);
  if (name == "feature_embedding") {
    if (in.kind != Shape::kFlat) return needs("the features of a table");
    return MakeFeatureEmbedding(in, spec.options.Number("frequency"));
  }
  if (name.starts_with("global_")) {
    const bool takes_max = name == "global_max";
    if (in.kind == Shape::kFlat) return needs("an image or a sequence");
    return in.kind == Shape::kImage
               ? MakeImagePooling(in, {}, takes_max)
               : MakeStepPooling(in, takes_max ? Reduction::kMax : Reduction::kMean);
  }
  if (name == "conv" || name.ends_with("_pool"))
    return in.kind == Shape::kImage ? MakeImageLayer(spec, in) : needs("an image");
  if (in.kind != Shape::kSequence) return needs("a sequence");
  if (name == "last") return MakeStepPooling(in, Reduction::kLast);
  return MakeRecurrent(in, spec.options.Integer("units"),
                       name == "lstm"  ? Cell::kLstm
                       : name == "gru" ? Cell::kGru
                                       : Cell::kSimple);
}

std::string Describe(const Shape& shape) {
  if (shape.kind == Shape::kWords) return "a sequence of words";
  if (shape.kind == Shape::kImage)
    return fmt::format("an image of {} by {} with {}", shape.height, shape.width,
                       Count(shape.channels, "channel"));
  return Count(shape.channels, "number") +
         (shape.kind == Shape::kSequence ? " for each step of a sequence" : "");
}

}  // namespace fitd
