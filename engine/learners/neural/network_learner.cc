#include "engine/learners/neural/network_learner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/learners/convergence.h"
#include "engine/learners/neural/layer_text.h"
#include "engine/learners/neural/network_params.h"
#include "engine/learners/neural/trainer.h"
#include "engine/learners/param_rules.h"

namespace fitd {
namespace {

constexpr size_t kFewestRowsToStopEarly = 200;
constexpr double kMostValidationRows = 10'000;

TrainerPlan PlanFor(const Params& params, const TrainingData& data, bool is_flat,
                    FitReport& notes) {
  Chooser choose(params, notes.chosen);
  const auto rows = static_cast<double>(data.rows());
  const double batch_rows =
      std::min(choose.Value("batch_size", std::clamp(std::exp2(std::round(std::log2(rows / 50))),
                                                     16.0, is_flat ? 256.0 : 64.0)),
               rows);
  const double l1_ratio = params.Number("l1_ratio");
  // As in scikit-learn, alpha weighs against the sum of a batch's losses.
  const double alpha = params.Number("alpha") / batch_rows;
  const bool adam = params.Choice("solver") == "adam";
  TrainerPlan plan{
      .optimizer = {.adam = adam,
                    .momentum = params.Number(adam ? "beta_1" : "momentum"),
                    .l1 = alpha * l1_ratio,
                    .l2 = alpha * (1 - l1_ratio),
                    .clip_norm =
                        params.Choice("clip_norm") == "none" ? 0 : params.Number("clip_norm"),
                    .square_rate = static_cast<float>(params.Number("beta_2"))},
      .rate = params.Number("learning_rate_init"),
      .adapts_rate = params.Choice("learning_rate") == "adaptive",
      .batch_rows = static_cast<size_t>(batch_rows),
      .max_epochs = params.Integer("max_iter"),
      .patience = std::llround(choose.Value(
          "n_iter_no_change", std::clamp(std::round(1000 * batch_rows / rows), 3.0, 30.0))),
      .tolerance = params.Number("tol")};
  const bool asked = !choose.IsAuto("validation_fraction");
  if (!choose.Value("early_stopping", asked || data.rows() >= kFewestRowsToStopEarly)) return plan;
  RowSplit split = data.inner_split(choose.Value(
      "validation_fraction", std::min(rows < 3000 ? 0.15 : 0.1, kMostValidationRows / rows)));
  if (!split.train.empty()) plan.validation = std::move(split.held_out);
  if (plan.validation.empty()) {
    notes.warnings.push_back(NoEarlyStopping(data.rows(), "early_stopping=false"));
    notes.chosen.erase("validation_fraction");
    // What is reported must be valid to train with again, and false contradicts what was asked.
    if (!asked) choose.Value("early_stopping", false);
  }
  return plan;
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
  if (params_.IsSet("layers")) return GivenLayers(params_);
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
                          NetworkDesign::Create(layers, old.scaler, old.targets, data.outputs));
    const auto weighted = [](const Network& network) {
      std::vector<std::tuple<std::string, size_t, size_t>> lines;
      for (const auto& [name, out, count] : network.Lines()) {
        if (name != "dropout") lines.emplace_back(name, out.size(), count);
      }
      return lines;
    };
    if (input.shape != old.scaler.input().main ||
        weighted(design->network) != weighted(old.network)) {
      return Error(reason::kInvalidParameter,
                   "a warm start keeps the parent version's input and layers, {}, which these "
                   "parameters would change",
                   Quote(old.layers));
    }
    weights = parent->weights();
  } else {
    FITD_ASSIGN_OR_RETURN(
        design, NetworkDesign::Create(
                    layers, InputScaler::Fit(data.features, input.shape, input.first_feature),
                    TargetStandards(data), data.outputs));
    weights = design->network.Initialize(Random(context.seed));
  }
  FitReport notes;
  const TrainerPlan plan = PlanFor(params_, data, input.shape.kind == Shape::kFlat, notes);
  FITD_ASSIGN_OR_RETURN(FitResult fit,
                        TrainNetwork(design, std::move(weights), data, plan, context));
  fit.report.chosen = std::move(notes.chosen);
  // What is reported must be valid to train with again, which `layers` is not beside these.
  const auto is_set = [&](std::string_view name) { return params_.IsSet(name); };
  if (!is_set("layers") && std::ranges::none_of(ShapingParams(params_), is_set))
    fit.report.chosen["layers"] = layers;
  fit.report.warnings = std::move(notes.warnings);
  // With a parent, few epochs are what keeps the earlier rows' part.
  if (fit.report.stop_reason == StopReason::kIterationLimit && context.parent == nullptr)
    fit.report.warnings.push_back(
        NotConverged(Count(plan.max_epochs, "epoch"), "raise max_iter or tol"));
  fit.report.statistics = {{"weights", design->network.weight_count()}};
  fit.report.learned = {LayerTable(design->network)};
  return fit;
}

}  // namespace fitd
