#include "engine/learners/neural/network_learner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <iterator>
#include "engine/base/wording.h"
#include "engine/learners/neural/layer_text.h"
#include "engine/learners/neural/trainer.h"

namespace fitd {
namespace {

constexpr size_t kFewestRowsToStopEarly = 200;
constexpr double kMostValidationRows = 10'000;

// Each gives the default layers their form, so it means nothing beside `layers`.
constexpr std::string_view kShapingParams[] = {
    "hidden_layer_sizes", "activation", "dropout", "residual", "filters",
    "kernel_size",        "stride",     "padding", "pooling",  "cell",
    "embedding_size"};

TrainerPlan PlanFor(const Params& params, const TrainingData& data, bool is_flat,
                    FitReport& notes) {
  const auto number = [&](const std::string& name, double if_auto) {
    if (params.Choice(name) != "auto") return params.Number(name);
    notes.chosen[name] = if_auto;
    return if_auto;
  };
  const auto rows = static_cast<double>(data.rows());
  const double batch_rows = std::min(
      number("batch_size",
             std::clamp(std::exp2(std::round(std::log2(rows / 50))), 16.0, is_flat ? 256.0 : 64.0)),
      rows);
  const double l1_ratio = params.Number("l1_ratio");
  // As in scikit-learn, alpha weighs against the sum of a batch's losses.
  const double alpha = params.Number("alpha") / batch_rows;
  TrainerPlan plan{
      .optimizer = {params.Choice("solver") == "adam", params.Number("momentum"), alpha * l1_ratio,
                    alpha * (1 - l1_ratio),
                    params.Choice("clip_norm") == "none" ? 0 : params.Number("clip_norm")},
      .rate = params.Number("learning_rate_init"),
      .adapts_rate = params.Choice("learning_rate") == "adaptive",
      .batch_rows = static_cast<size_t>(batch_rows),
      .max_epochs = params.Integer("max_iter"),
      .patience = std::llround(
          number("n_iter_no_change", std::clamp(std::round(1000 * batch_rows / rows), 3.0, 30.0))),
      .tolerance = params.Number("tol")};
  const bool is_auto = params.Choice("early_stopping") == "auto";
  if (is_auto ? data.rows() >= kFewestRowsToStopEarly : params.Boolean("early_stopping")) {
    RowSplit split = data.inner_split(number(
        "validation_fraction", std::min(rows < 3000 ? 0.15 : 0.1, kMostValidationRows / rows)));
    if (!split.train.empty()) plan.validation = std::move(split.held_out);
    if (plan.validation.empty()) {
      notes.warnings.push_back(
          {"NO_EARLY_STOPPING",
           fmt::format("early stopping is off, because none of the {} could be set aside for it",
                       Count(data.rows(), "row"))});
    }
  }
  if (is_auto) notes.chosen["early_stopping"] = !plan.validation.empty();
  return plan;
}

std::vector<Standard> TargetStandards(const TrainingData& data) {
  std::vector<Standard> standards;
  for (size_t first = 0; first < data.targets.size(); first += data.rows()) {
    const std::span<const double> own = data.targets.subspan(first, data.rows());
    std::vector<double> copy(own.begin(), own.end());
    standards.push_back(Standard::Of(copy));
  }
  return standards;
}

LearnedTable LayerTable(const Network& network) {
  LearnedTable table{"Layers", {{"layer"}, {"gives"}, {"weights"}}};
  for (const auto& [layer, out, weights] : network.Lines()) {
    table.columns[0].strings.push_back(layer);
    table.columns[1].strings.push_back(Describe(out));
    table.columns[2].numbers.push_back(static_cast<double>(weights));
  }
  return table;
}

}  // namespace

std::string NetworkLearner::DropoutLayer() const {
  const double rate = params_.Number("dropout");
  return rate > 0 ? fmt::format("dropout({}) ", rate) : "";
}

std::string NetworkLearner::DenseLayer(double units) const {
  const std::string_view activation = params_.Choice("activation");
  return fmt::format("dense({}{}{}) ", units, activation == "relu" ? "" : ", activation=",
                     activation == "relu" ? "" : activation) +
         DropoutLayer();
}

std::string NetworkLearner::LayersFor(const Shape& input) const {
  if (params_.Choice("layers") != "auto")
    return fmt::format("{}", fmt::join(params_.Texts("layers"), " "));
  const std::string layers = DefaultLayers(input);
  return layers.substr(0, layers.find_last_not_of(' ') + 1);
}

double NetworkLearner::EstimateBytes(size_t rows, const ModelShape& shape) const {
  const double for_rows = static_cast<double>(rows) * sizeof(double);
  const absl::StatusOr<Input> input = FindInput(shape.features);
  if (!input.ok()) return for_rows;
  const absl::StatusOr<Network> network =
      Network::Build(LayersFor(input->shape), {input->shape}, shape.outputs);
  if (!network.ok()) return for_rows;
  const double batch_rows =
      std::min(params_.Choice("batch_size") == "auto" ? 16 : params_.Number("batch_size"),
               static_cast<double>(rows));
  return for_rows + sizeof(float) * (7 * static_cast<double>(network->weight_count()) +
                                     batch_rows * network->Footprint(1));
}

absl::StatusOr<FitResult> NetworkLearner::Fit(const TrainingData& data,
                                              const FitContext& context) const {
  FITD_ASSIGN_OR_RETURN(const Input input, FindInput(data.features.features()));
  const std::string layers = LayersFor(input.shape);
  std::shared_ptr<const NetworkDesign> design;
  std::vector<float> weights;
  if (const auto* parent = dynamic_cast<const NetworkModel*>(context.parent)) {
    // The layers may differ in what has no weights, such as a dropout's rate.
    const NetworkDesign& old = *parent->design();
    FITD_ASSIGN_OR_RETURN(design,
                          NetworkDesign::Create(layers, old.feeder, old.targets, data.outputs));
    const auto weighted = [](const Network& network) {
      std::vector<std::tuple<std::string, size_t, size_t>> lines;
      for (const auto& [name, out, count] : network.Lines()) {
        if (name != "dropout") lines.emplace_back(name, out.size(), count);
      }
      return lines;
    };
    if (input.shape != old.feeder.input().main ||
        weighted(design->network) != weighted(old.network)) {
      return Error(reason::kInvalidParameter,
                   "training goes on with the earlier version's input and layers, {}, which these "
                   "parameters would change",
                   Quote(old.layers));
    }
    weights = parent->weights();
  } else {
    FITD_ASSIGN_OR_RETURN(
        design,
        NetworkDesign::Create(layers, Feeder::Fit(data.features, input.shape, input.first_feature),
                              TargetStandards(data), data.outputs));
    weights = design->network.Initialize(Random(context.seed));
  }
  FitReport notes;
  const TrainerPlan plan = PlanFor(params_, data, input.shape.kind == Shape::kFlat, notes);
  FITD_ASSIGN_OR_RETURN(FitResult fit,
                        TrainNetwork(design, std::move(weights), data, plan, context));
  fit.report.chosen = std::move(notes.chosen);
  if (params_.Choice("layers") == "auto") fit.report.chosen["layers"] = layers;
  fit.report.warnings = std::move(notes.warnings);
  fit.report.statistics = {{"weights", design->network.weight_count()}};
  fit.report.learned = {LayerTable(design->network)};
  return fit;
}

absl::Status CheckNetworkParams(const Params& params, std::span<const ParamSpec> table) {
  if (params.Choice("layers") == "auto") return absl::OkStatus();
  for (const ParamSpec& param : table) {
    if (std::ranges::count(kShapingParams, param.name) == 0 ||
        params.values().at(param.name) == param.default_value)
      continue;
    return Error(reason::kInvalidParameter,
                 "{} shapes the default network, so it does not go with layers", param.name);
  }
  return ParseLayers(fmt::format("{}", fmt::join(params.Texts("layers"), " "))).status();
}

ParamSpec ActivationParam() {
  return {"activation",
          ParamType::kChoice,
          "relu",
          {},
          {"relu", "tanh", "logistic", "identity"},
          false,
          "What bends the hidden units' sums."};
}

ParamSpec SizesParam(std::string name, std::vector<double> sizes, std::string help) {
  return {std::move(name), ParamType::kIntegers, std::move(sizes), {1, 65'536}, {}, true,
          std::move(help)};
}

namespace {

constexpr ParamRange kBelowOne{0, 1, false, true};

std::vector<ParamSpec> DescentParams(const NetworkDefaults& defaults) {
  using enum ParamType;
  constexpr ParamRange kPositive{.low = 0, .excludes_low = true};
  return {{"dropout",
           kNumber,
           defaults.dropout,
           kBelowOne,
           {},
           false,
           "The share of hidden units that each step of training leaves out.",
           SearchRange{0, 0.5}},
          {"layers",
           kTexts,
           "auto",
           {},
           {"auto"},
           false,
           "Your own network, as in \"dense(64) dropout(0.2)\", in place of the one that the "
           "parameters above shape."},
          {"solver",
           kChoice,
           "adam",
           {},
           {"adam", "sgd"},
           false,
           "Adam, or gradient descent with momentum."},
          {"learning_rate_init",
           kNumber,
           defaults.rate,
           kPositive,
           {},
           true,
           "The size of the first steps.",
           SearchRange{2e-4, 1e-2}},
          {"learning_rate",
           kChoice,
           "adaptive",
           {},
           {"adaptive", "constant"},
           false,
           "Whether the steps shrink when progress stalls."},
          {"momentum",
           kNumber,
           0.9,
           kBelowOne,
           {},
           false,
           "The share of each step's direction that the next one keeps."},
          {"batch_size",
           kInteger,
           "auto",
           {.low = 1},
           {"auto"},
           true,
           "The most rows behind each step; auto grows with the table, from 16 to 256, or 64 for "
           "images and sequences."},
          {"alpha",
           kNumber,
           1e-4,
           {0, 1e12},
           {},
           true,
           "The strength of the penalty on the weights, against the sum of a batch's losses.",
           SearchRange{1e-5, 1}},
          {"l1_ratio",
           kNumber,
           0.0,
           {0, 1},
           {},
           false,
           "The share of the penalty that is L1, and not L2."},
          {"clip_norm",
           kNumber,
           defaults.clip_norm,
           kPositive,
           {"none"},
           true,
           "The length that a longer gradient is cut to."}};
}

std::vector<ParamSpec> StoppingParams() {
  using enum ParamType;
  return {{"max_iter",
           kInteger,
           200.0,
           {.low = 1},
           {},
           true,
           "The most epochs, or passes over the rows."},
          {"early_stopping",
           kBoolean,
           "auto",
           {},
           {"auto"},
           false,
           "Whether to keep the epoch that is best on rows set aside; auto does from 200 rows on."},
          {"validation_fraction",
           kNumber,
           "auto",
           {0, 1, true, true},
           {"auto"},
           false,
           "The share of the rows that early stopping sets aside."},
          {"n_iter_no_change",
           kInteger,
           "auto",
           {.low = 1},
           {"auto"},
           true,
           "Stops after this many epochs without progress; auto is about 1,000 steps, from 3 to 30 "
           "epochs."},
          {"tol",
           kNumber,
           1e-4,
           {.low = 0},
           {},
           true,
           "The fall in the mean loss that counts as progress."}};
}

}  // namespace

LearnerSpec NetworkSpec(std::string name, std::string summary, std::vector<ParamSpec> own,
                        const NetworkDefaults& defaults) {
  std::ranges::move(DescentParams(defaults), std::back_inserter(own));
  std::ranges::move(StoppingParams(), std::back_inserter(own));
  return {.name = std::move(name),
          .summary = std::move(summary),
          .traits = {.tasks = {Task::kClassification, Task::kRegression},
                     .several_targets = true,
                     .row_weights = true,
                     .continues = true},
          .params = std::move(own),
          .load = NetworkModel::Load,
          .leaner_alternative = "smaller layers or a smaller batch_size",
          .if_overfit = "raise dropout or alpha, or use smaller layers",
          .if_underfit = "use larger layers, or raise max_iter"};
}

}  // namespace fitd
