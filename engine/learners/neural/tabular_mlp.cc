// A network for tables after RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024), at a fraction of
// its size. Training runs in cycles of doubling length, in each of which the learning rate rises
// and falls to 0 (Loshchilov and Hutter, 2017). Every cycle so ends in a finished model: a noisy
// table stops after a few short ones, and a smooth one goes on.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/learners/blocks.h"
#include "engine/learners/convergence.h"
#include "engine/learners/early_stopping.h"
#include "engine/learners/families.h"
#include "engine/learners/neural/network_params.h"
#include "engine/learners/neural/trainer.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/staged_fit.h"

namespace fitd {
namespace {

constexpr int64_t kFirstCycleEpochs = 2;
constexpr int64_t kMostCyclicEpochs = 510;  // Eight cycles.
constexpr int64_t kEpochsWithoutValidation = 30;
constexpr double kFewestRowsToValidate = 200;

std::optional<TrainingLoss> DevianceOf(const Params& params) {
  return DevianceNamed(params.Choice("objective"));
}

std::string TabularLayers(const Params& params) {
  std::string layers = fmt::format("feature_embedding({})", params.Number("frequency"));
  for (const double units : params.Integers("hidden_layer_sizes")) {
    layers += fmt::format(" dense({}, activation=identity) silu", units);
    if (params.Number("dropout") > 0)
      layers += fmt::format(" dropout({})", params.Number("dropout"));
  }
  return layers;
}

// Over one cycle: a short linear rise, and then half a cosine.
double RateFactor(double done) {
  constexpr double kWarmUp = 0.1;
  if (done < kWarmUp) return (done + 0.01) / (kWarmUp + 0.01);
  return (1 + std::cos(std::numbers::pi * (done - kWarmUp) / (1 - kWarmUp))) / 2;
}

class CyclicFit final : public StagedFit {
 public:
  // It is fitted to all rows but `validation`. Advance() needs `held_out`.
  static absl::StatusOr<std::unique_ptr<CyclicFit>> Create(
      const Params& params, const TrainingData& data, const FitContext& context, int64_t epochs,
      std::vector<RowIndex> validation, const FeatureSource* held_out = nullptr) {
    const std::optional<TrainingLoss> deviance = DevianceOf(params);
    std::vector<Standard> targets = TargetStandards(data);
    if (deviance) {
      if (data.task != Task::kRegression || data.outputs > 1)
        return Error(reason::kInvalidParameter, "objective={} is for one numeric target",
                     FamilyOf(*deviance));
      FITD_RETURN_IF_ERROR(CheckInSupport(*deviance, data));
      targets = {{0, std::max(BaselinePrediction(data)[0], std::numeric_limits<double>::min())}};
    }
    FITD_ASSIGN_OR_RETURN(
        auto design,
        NetworkDesign::Create(TabularLayers(params), InputScaler::FitRobust(data.features),
                              std::move(targets), data.outputs, deviance.has_value()));
    ParamMap chosen;
    const auto rows = static_cast<double>(data.rows());
    TrainerPlan plan{
        .optimizer = {.square_rate = 0.95F, .weight_decay = params.Number("weight_decay")},
        .rate = params.Number("learning_rate_init"),
        .batch_rows = std::min(
            Chooser(params, chosen)
                .Integer("batch_size",
                         std::clamp(std::exp2(std::round(std::log2(rows / 32))), 32.0, 256.0)),
            data.rows()),
        .max_epochs = epochs,
        .validation = std::move(validation),
        .variance_power = deviance ? deviance->variance_power() : 1};
    return std::make_unique<CyclicFit>(std::move(design), data, std::move(plan), context, held_out,
                                       std::move(chosen));
  }

  CyclicFit(std::shared_ptr<const NetworkDesign> design, TrainingData data, TrainerPlan plan,
            const FitContext& context, const FeatureSource* held_out, ParamMap chosen)
      : design_(std::move(design)),
        data_(std::move(data)),
        plan_(std::move(plan)),
        held_out_(held_out),
        trainer_(Trainer::Create(*design_, design_->network.Initialize(Random(context.seed)), data_,
                                 plan_, context)),
        report_{.stop_reason = StopReason::kEarlyStopping, .chosen = std::move(chosen)} {}

  // progress() takes the number of epochs so far.
  absl::Status RunCycle(absl::FunctionRef<void(double)> progress) {
    last_cycle_ = NextCycle();
    for (int64_t epoch = 0; epoch < last_cycle_; ++epoch, ++epochs_) {
      progress(static_cast<double>(epochs_));
      const double loss = trainer_->RunEpoch(
          [&](double done) {
            return plan_.rate * RateFactor((static_cast<double>(epoch) + done) /
                                           static_cast<double>(last_cycle_));
          },
          [&](double done) { progress(static_cast<double>(epochs_) + done); });
      if (!std::isfinite(loss) || !AreSound(trainer_->weights())) {
        return Error(reason::kUnsuitableData,
                     "the loss diverged in epoch {}; lower learning_rate_init from {}", epochs_ + 1,
                     plan_.rate);
      }
      report_.training_losses.push_back(loss);
    }
    return absl::OkStatus();
  }
  double ValidationLoss() { return trainer_->Validate(); }

  absl::StatusOr<std::vector<double>> Advance() override {
    FITD_RETURN_IF_ERROR(RunCycle([](double) { ThrowIfCancelled(); }));
    return PredictInBlocks(NetworkModel(design_, trainer_->weights()), *held_out_, data_.outputs);
  }

  double NextStageRatio() const override {
    return static_cast<double>(NextCycle()) / static_cast<double>(last_cycle_);
  }
  int64_t patience() const override { return 1; }

  void KeepLatest() override {
    kept_ = trainer_->weights();
    report_.iterations = epochs_;
  }

  absl::StatusOr<FitResult> Finish() && override {
    report_.chosen["max_iter"] = static_cast<double>(report_.iterations);
    if (report_.iterations == plan_.max_epochs) report_.stop_reason = StopReason::kIterationLimit;
    report_.statistics = {{"weights", design_->network.weight_count()}};
    report_.learned = {LayerTable(design_->network)};
    return FitResult{std::make_unique<NetworkModel>(design_, std::move(kept_)), std::move(report_)};
  }

 private:
  // The last cycle also takes the epochs that would be too few for another.
  int64_t NextCycle() const {
    const int64_t usual = epochs_ + kFirstCycleEpochs;
    const int64_t left = plan_.max_epochs - epochs_;
    return left < 2 * usual ? left : usual;
  }

  const std::shared_ptr<const NetworkDesign> design_;
  const TrainingData data_;
  const TrainerPlan plan_;
  const FeatureSource* held_out_;
  const std::unique_ptr<Trainer> trainer_;
  FitReport report_;
  std::vector<float> kept_;
  int64_t epochs_ = 0;
  int64_t last_cycle_ = 1;
};

class TabularMlp final : public Learner, public StagedLearner {
 public:
  explicit TabularMlp(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override {
    return {.native_categories = true,
            .native_missing = true,
            .standardized = false,
            .target_statistics = true};
  }

  TrainingLoss LossFor(Task task) const override {
    if (task == Task::kClassification) return {RowLoss::kLog};
    return DevianceOf(params_).value_or(TrainingLoss());
  }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    double weights = 0;
    auto before = static_cast<double>(shape.features.size());
    for (const double units : params_.Integers("hidden_layer_sizes"))
      weights += units * std::exchange(before, units);
    return static_cast<double>(rows) * sizeof(double) + 7 * sizeof(float) * weights;
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const auto rows = static_cast<double>(data.rows());
    const bool stops_early = !params_.IsSet("max_iter") && rows >= kFewestRowsToValidate;
    ParamMap chosen;
    const double fraction =
        Chooser(params_, chosen)
            .Value("validation_fraction", stops_early ? std::min(0.15, 10'000 / rows) : 0);
    RowSplit split = fraction > 0 ? data.inner_split(fraction) : RowSplit();
    const bool validates = !split.train.empty() && !split.held_out.empty();
    if (!validates) split = {};
    const int64_t epochs = EpochsOr(validates ? kMostCyclicEpochs : kEpochsWithoutValidation);
    FITD_ASSIGN_OR_RETURN(const auto fit, CyclicFit::Create(params_, data, context, epochs,
                                                            std::move(split.held_out)));
    EarlyStopping stopping({.patience = fit->patience(), .relative_tolerance = 1e-3});
    while (fit->NextStageRatio() > 0 && !stopping.should_stop()) {
      FITD_RETURN_IF_ERROR(fit->RunCycle(
          [&](double done) { context.Checkpoint(done / static_cast<double>(epochs)); }));
      if (!validates || stopping.Add(fit->ValidationLoss())) fit->KeepLatest();
    }
    FITD_ASSIGN_OR_RETURN(FitResult result, std::move(*fit).Finish());
    if (params_.IsSet("max_iter")) result.report.chosen.erase("max_iter");
    result.report.chosen.merge(chosen);
    if (fraction > 0 && !validates)
      result.report.warnings.push_back(NoEarlyStopping(data.rows(), "validation_fraction=0"));
    context.Checkpoint(1);
    return result;
  }

  absl::StatusOr<std::unique_ptr<StagedFit>> Start(const TrainingData& data,
                                                   const FitContext& context,
                                                   const FeatureSource& held_out) const override {
    return CyclicFit::Create(params_, data, context, EpochsOr(kMostCyclicEpochs), {}, &held_out);
  }

 private:
  int64_t EpochsOr(int64_t automatic) const {
    return params_.IsSet("max_iter") ? params_.Integer("max_iter") : automatic;
  }

  Params params_;
};

std::vector<ParamSpec> TabularMlpParams() {
  using enum ParamType;
  // clang-format off
  return {
      SizesParam("hidden_layer_sizes", {128, 128}, "The number of units in each hidden layer."),
      {"objective", kChoice, "auto", {}, {"auto", "poisson", "gamma", "tweedie"}, false,
       "The loss: auto is log loss or the squared error, and the others are deviances with a log "
       "link."},
      {"frequency", kNumber, 0.1, {0.001, 100}, {}, true,
       "The typical initial frequency of a number's embedding, in waves per interquartile range.",
       SearchRange{0.03, 1}},
      {"dropout", kNumber, 0.1, kFractionBelowOne, {}, false,
       "The fraction of hidden units that are dropped in each training step.", SearchRange{0, 0.4}},
      {"learning_rate_init", kNumber, 0.005, kFractionAboveZero, {}, true,
       "The highest learning rate of each cycle.", SearchRange{1e-3, 2e-2}},
      {"weight_decay", kNumber, 0.1, {0, 100}, {}, true,
       "Each step shrinks the weights by this times the learning rate.", SearchRange{0.01, 1}},
      {"batch_size", kInteger, "auto", {.low = 1}, {"auto"}, true,
       "The maximum number of rows in a minibatch; auto grows with the table, from 32 to 256."},
      {"max_iter", kInteger, "auto", {.low = 1}, {"auto"}, true,
       "The number of epochs; with early stopping, the maximum."},
      {"validation_fraction", kNumber, "auto", kFractionBelowOne, {"auto"}, false,
       "The fraction of the rows held out for early stopping; auto is 0.15, or 0 with max_iter."},
  };
  // clang-format on
}

}  // namespace

LearnerSpec TabularMlpSpec() {
  return {.name = "tabular_mlp",
          .summary =
              "A neural network for tables, with robust scaling and embeddings of numbers "
              "and categories.",
          .traits = {.tasks = {Task::kClassification, Task::kRegression},
                     .several_targets = true,
                     .row_weights = true},
          .params = TabularMlpParams(),
          .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
            return std::make_unique<TabularMlp>(params);
          },
          .load = NetworkModel::Load,
          .leaner_alternative = "smaller layers",
          .if_overfit = {Remedy::Raise("dropout"), Remedy::Raise("weight_decay")},
          .if_underfit = {Remedy::Other("use larger layers"), Remedy::Raise("frequency")}};
}

}  // namespace fitd
