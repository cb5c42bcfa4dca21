// Offline reinforcement learning by fitted Q iteration (Ernst, Geurts and Wehenkel, 2005): each
// action's value is regressed, round after round, on its reward plus the discounted value of the
// best action in the next state.
#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/learners/blocks.h"
#include "engine/learners/ensemble/row_sample.h"

namespace fitd {
namespace {

std::string SectionOf(size_t action) { return fmt::format("action_{}", action); }

class ActionValues final : public Model {
 public:
  // An action that the training rows lack has no model, and is worth `floor`.
  ActionValues(std::string base, std::vector<std::unique_ptr<const Model>> models, double floor)
      : base_(std::move(base)), models_(std::move(models)), floor_(floor) {}

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape,
                                                           ModelLoader load_base) {
    FITD_ASSIGN_OR_RETURN(const std::string_view base, in.GetText("base"));
    FITD_ASSIGN_OR_RETURN(const auto seen, in.Get<uint8_t>("seen", shape.outputs));
    FITD_ASSIGN_OR_RETURN(const std::vector<double> floor, in.GetFinite("floor", 1));
    std::vector<std::unique_ptr<const Model>> models(shape.outputs);
    for (size_t action = 0; action < models.size(); ++action) {
      if (seen[action] == 0) continue;
      FITD_ASSIGN_OR_RETURN(models[action], load_base(in.Section(SectionOf(action)),
                                                      {Task::kRegression, shape.features, 1}));
    }
    return std::make_unique<ActionValues>(std::string(base), std::move(models), floor[0]);
  }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override {
    double values[FeatureBlock::kMaxRows];
    for (size_t action = 0; action < models_.size(); ++action) {
      std::fill_n(values, rows.rows, floor_);
      if (models_[action]) models_[action]->Predict(rows, {values, rows.rows});
      for (size_t row = 0; row < rows.rows; ++row) out[row * models_.size() + action] = values[row];
    }
  }

  bool holds_training_rows() const override {
    return std::ranges::any_of(
        models_, [](const auto& model) { return model && model->holds_training_rows(); });
  }
  size_t memory_bytes() const override {
    size_t bytes = 0;
    for (const auto& model : models_) bytes += model ? model->memory_bytes() : 0;
    return bytes;
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("base", base_);
    out.PutScalar("floor", floor_);
    std::vector<uint8_t> seen;
    for (const auto& model : models_) {
      if (model) model->Save(out.Section(SectionOf(seen.size())));
      seen.push_back(model ? 1 : 0);
    }
    out.Put("seen", seen);
  }

 private:
  std::string base_;
  std::vector<std::unique_ptr<const Model>> models_;
  double floor_;
};

class FittedQ final : public Learner {
 public:
  FittedQ(const Params& params, BaseLearner base)
      : discount_(params.Number("discount")),
        tolerance_(params.Number("tol")),
        is_auto_(params.Choice("max_iter") == "auto"),
        // By then, further rewards count for less than a hundredth.
        max_rounds_(is_auto_
                        ? std::llround(std::clamp(
                              std::ceil(std::log(100) / std::abs(std::log(discount_))), 1.0, 200.0))
                        : params.Integer("max_iter")),
        base_(std::move(base)) {}

  // Evaluation measures distances between states, so they are plain numbers whatever the base
  // takes.
  FeatureNeeds needs() const override {
    const FeatureNeeds own = base_.learner->needs();
    return {.standardized = own.standardized, .drop_first_category = own.drop_first_category};
  }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return base_.learner->EstimateBytes(rows, {Task::kRegression, shape.features, 1}) +
           8 * static_cast<double>(rows * (shape.outputs + 3));
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const Transitions& log = *data.transitions;
    // No run of rewards is worth more or less than these, which keeps a base that extrapolates in
    // check.
    const auto [least, most] = std::ranges::minmax(log.rewards);
    const double horizon = std::min(1 / (1 - discount_), static_cast<double>(max_rounds_));
    const double floor = std::min(least, least * horizon);
    const double ceiling = std::max(most, most * horizon);
    if (!std::isfinite(ceiling - floor))
      return Error(reason::kUnsuitableData, "the rewards are too large to add up; scale them");

    std::vector<double> targets(log.rewards.begin(), log.rewards.end());
    FitResult fit{.report = {.stop_reason = StopReason::kIterationLimit}};
    FitReport& report = fit.report;
    while (report.stop_reason != StopReason::kConverged && report.iterations < max_rounds_) {
      FITD_ASSIGN_OR_RETURN(fit.model, FitValues(data, targets, floor, context.seed));
      const std::vector<double> next = PredictInBlocks(*fit.model, log.next, data.outputs);
      double change = 0;
      double largest = 0;
      for (size_t row = 0; row < targets.size(); ++row) {
        const double best =
            std::ranges::max(std::span(next).subspan(row * data.outputs, data.outputs));
        if (std::isnan(best))
          return Error(reason::kUnsuitableData, "row {}: the next state's numbers are too large",
                       data.RowNumber(row));
        const double target =
            log.rewards[row] +
            (log.ends[row] != 0 ? 0 : discount_ * std::clamp(best, floor, ceiling));
        change = std::max(change, std::abs(target - targets[row]));
        largest = std::max(largest, std::abs(target));
        targets[row] = target;
      }
      report.training_losses.push_back(change);
      if (change <= tolerance_ * largest) report.stop_reason = StopReason::kConverged;
      context.Checkpoint(static_cast<double>(++report.iterations) /
                         static_cast<double>(max_rounds_));
    }
    if (is_auto_) report.chosen["max_iter"] = static_cast<double>(max_rounds_);
    return fit;
  }

 private:
  absl::StatusOr<std::unique_ptr<const Model>> FitValues(TrainingData data,
                                                         std::span<const double> targets,
                                                         double floor, uint64_t seed) const {
    const std::span<const int32_t> actions = std::exchange(data.classes, {});
    const std::span<const std::string> names = std::exchange(data.output_names, {});
    std::vector<std::unique_ptr<const Model>> models(std::exchange(data.outputs, 1));
    data.task = Task::kRegression;
    data.targets = targets;
    std::mutex mutex;
    std::vector<double> counts(actions.size());
    for (int32_t action = 0; action < std::ssize(models); ++action) {
      std::ranges::transform(actions, counts.begin(),
                             [&](int32_t own) { return own == action ? 1 : 0; });
      const RowSample sample(data, counts, /*as_weights=*/false, mutex);
      if (sample.rows() == 0) continue;
      absl::StatusOr<FitResult> fit = base_.learner->Fit(sample.data(), {seed});
      if (!fit.ok())
        return InContext(fmt::format("{} for the action {}", base_.spec->name,
                                     names.empty() ? std::to_string(action) : Quote(names[action])),
                         fit.status());
      models[action] = std::move(fit->model);
    }
    return std::make_unique<ActionValues>(base_.spec->name, std::move(models), floor);
  }

  double discount_;
  double tolerance_;
  bool is_auto_;
  int64_t max_rounds_;
  BaseLearner base_;
};

}  // namespace

LearnerSpec FittedQSpec() {
  using enum ParamType;
  return {
      .name = "fitted_q",
      .summary =
          "Offline reinforcement learning: finds the action with the best long-run reward, from a "
          "log of actions and rewards.",
      .traits = {.tasks = {Task::kPolicy}},
      .params = {{.name = "base",
                  .type = kText,
                  .default_value = "random_forest",
                  .help = "The regression learner of each action's value; base__KEY sets its "
                          "parameter KEY. The default has 20 trees."},
                 {.name = "reward",
                  .type = kText,
                  .default_value = "reward",
                  .help = "The column of immediate rewards."},
                 {.name = "next_prefix",
                  .type = kText,
                  .default_value = "next_",
                  .help = "The prefix of the names of the next state's columns."},
                 {.name = "terminal",
                  .type = kText,
                  .default_value = "",
                  .help = "A column that is 1, true or yes where the row ends an episode."},
                 {.name = "discount",
                  .type = kNumber,
                  .default_value = 0.9,
                  .range = {0, 1},
                  .help = "The discount factor: what a reward is worth one step later; with 0 no "
                          "next state is needed."},
                 {.name = "max_iter",
                  .type = kInteger,
                  .default_value = "auto",
                  .range = {1, 100'000},
                  .choices = {"auto"},
                  .log_scale = true,
                  .help = "The maximum number of iterations, each of which looks a step further "
                          "ahead; auto is until the discount leaves 1%, up to 200."},
                 {.name = "tol",
                  .type = kNumber,
                  .default_value = 1e-4,
                  .range = {.low = 0},
                  .log_scale = true,
                  .help =
                      "Stops once no value changes by more than this fraction of the largest."}},
      .create_around = [](const Params& params,
                          BaseLearner base) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        if (params.Choice("next_prefix").empty() || params.Choice("reward").empty()) {
          return Error(reason::kInvalidParameter, "neither reward nor next_prefix may be empty");
        }
        return std::make_unique<FittedQ>(params, std::move(base));
      },
      .load_around = ActionValues::Load,
      .if_underfit = {Remedy::Other(
          "log more varied actions, or add columns that describe the state")},
      .default_base_params = {{"n_estimators", 20.0}, {"min_samples_leaf", 3.0}},
  };
}

}  // namespace fitd
