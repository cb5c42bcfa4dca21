#include "engine/learners/trees/boosting/boosting_params.h"

#include <algorithm>
#include <cmath>

#include "engine/learners/convergence.h"
#include "engine/learners/families.h"
#include "engine/learners/param_rules.h"

namespace fitd {
namespace {

constexpr ParamRange kNotNegative{.low = 0};
// With fewer rows, the held-out ones are too few to say when to stop.
constexpr double kFewestRowsToStopEarly = 200;

// See IsSmall().
constexpr double kMostSmallRows = 100'000;
constexpr double kMostSmallWork = 4e6;

ParamSpec Auto(std::string name, ParamType type, ParamRange range, bool log_scale,
               std::string help) {
  return {std::move(name), type, "auto", range, {"auto"}, log_scale, std::move(help)};
}

bool AsksForEarlyStopping(const Params& params) {
  return params.IsSet("validation_fraction") || params.IsSet("refit") || params.IsSet("folds");
}

// Whether the rounds are left to early stopping on a table that is small enough to afford more of
// them. The defaults then trade time for accuracy: random thresholds, which smooth the fit and take
// the place of sampling rows, and an average of several folds' boosters.
bool IsSmall(const Params& params, const TrainingData& data) {
  const auto rows = static_cast<double>(data.rows());
  const SparseRows sparse = data.features.sparse();
  // A sparse value costs about as much as twenty dense ones.
  const double values =
      rows * static_cast<double>(CountDense(data.features.features())) +
      (sparse.starts == nullptr ? 0 : 20 * static_cast<double>(sparse.starts[data.rows()]));
  return StopsEarly(params) && !params.IsSet("n_estimators") && rows >= kFewestRowsToStopEarly &&
         rows < kMostSmallRows &&
         values * static_cast<double>(ScoreCount(data.task, data.outputs)) <= kMostSmallWork;
}

absl::Status ChooseObjective(const TrainingData& data, Chooser& choose, BoostingPlan& plan) {
  const bool classifies = data.task == Task::kClassification;
  const std::string natural = !classifies         ? "regression"
                              : data.outputs == 2 ? "binary"
                                                  : "multiclass";
  plan.objective = choose.Value("objective", natural);
  const bool is_log_loss = plan.objective == "binary" || plan.objective == "multiclass";
  if (is_log_loss == classifies && (plan.objective != "binary" || data.outputs == 2)) {
    return absl::OkStatus();
  }
  return Error(reason::kInvalidParameter,
               "objective={} does not suit a target of {}; use {}, or set another task",
               plan.objective, classifies ? fmt::format("{} classes", data.outputs) : "numbers",
               natural);
}

// Several folds if they are wanted and the rows allow them, and else one split.
void ChooseHeldOutRows(const Params& params, const TrainingData& data, Chooser& choose,
                       BoostingPlan& plan) {
  const bool wants_folds = IsSmall(params, data) && !AsksForEarlyStopping(params);
  const size_t folds = choose.Integer("folds", wants_folds ? 5 : 1);
  if (folds > 1 && data.inner_folds) plan.held_out = data.inner_folds(folds);
  if (!plan.held_out.empty()) return;
  choose.Integer("folds", 1);
  const double fraction =
      choose.Value("validation_fraction", std::min(0.2, 20'000 / static_cast<double>(data.rows())));
  RowSplit split = data.inner_split(fraction);
  if (!split.held_out.empty() && !split.train.empty()) plan.held_out = {std::move(split.held_out)};
  plan.refit = choose.Value("refit", fraction > 0.1);
  if (folds == 1 || !params.IsSet("folds")) return;
  WarnOfInactive(params, {true, {"folds"}, "where the rows are too few or ordered in time"},
                 plan.warnings);
  // Neither would be valid to train with again, beside those folds.
  plan.chosen.erase("validation_fraction");
  plan.chosen.erase("refit");
}

void ChooseRounds(const Params& params, const TrainingData& data, Chooser& choose,
                  BoostingPlan& plan) {
  const auto rows = static_cast<double>(data.rows());
  const double rate = plan.rules.learning_rate;
  const bool asked = AsksForEarlyStopping(params);
  const bool stops = asked || (choose.IsAuto("n_estimators") && rows >= kFewestRowsToStopEarly);
  plan.patience = choose.Integer(
      "early_stopping_rounds",
      stops ? std::clamp((plan.rules.learning_rate_growth > 0 ? 1.5 : 2.5) / rate, 10.0, 250.0)
            : 0);
  if (plan.patience > 0) ChooseHeldOutRows(params, data, choose, plan);
  if (plan.patience > 0 && plan.held_out.empty()) {
    plan.warnings.push_back(NoEarlyStopping(data.rows(), "early_stopping_rounds=0"));
    plan.patience = 0;
    for (const char* name : {"folds", "validation_fraction", "refit"}) plan.chosen.erase(name);
    // What is reported must be valid to train with again, and a 0 contradicts what was asked.
    if (!asked) choose.Integer("early_stopping_rounds", 0);
  }
  const double total_rate = plan.patience > 0 ? 100 : rows < kFewestRowsToStopEarly ? 5 : 10;
  plan.rounds = choose.Integer("n_estimators", std::min(total_rate / rate, 10'000.0));
}

GrowthRules ChooseGrowth(const Params& params, const TrainingData& data, bool has_log_link,
                         Chooser& choose) {
  const auto rows = static_cast<double>(data.rows());
  const double mean_weight = TotalWeight(data) / rows;
  // The dispersion of a rare count, in units of its mean, is the weight of the rows for one event.
  // So this penalty is that of one event, as it is that of one row for other targets.
  const double penalty = has_log_link ? std::max(mean_weight, RelativeDispersion(data))
                                      : mean_weight / static_cast<double>(data.outputs);
  const bool limits_steps = has_log_link || data.task == Task::kClassification;
  const bool is_small = IsSmall(params, data);
  GrowthRules rules;
  rules.max_leaves = choose.Integer(
      "num_leaves",
      std::clamp(std::max(std::sqrt(rows) / 3, is_small ? 1.65 * std::pow(rows, 0.3) : 0), 4.0,
                 127.0));
  if (params.Integer("max_depth") > 0) rules.max_depth = params.Integer("max_depth");
  rules.split = {
      .min_child_samples = std::max<size_t>(
          1,
          choose.Integer("min_child_samples", std::clamp(rows / 20, 1.0, is_small ? 4.0 : 10.0))),
      .min_child_weight = choose.Value("min_child_weight", 1e-3 * mean_weight),
      .min_split_gain = params.Number("min_split_gain"),
      .reg_alpha = params.Number("reg_alpha"),
      .reg_lambda = choose.Value("reg_lambda", (is_small ? 3 : 1) * penalty),
      .max_delta_step = limits_steps ? choose.Value("max_delta_step", has_log_link ? 2.0 : 4.0) : 0,
      .cat_smooth = params.Number("cat_smooth"),
      .cat_l2 = params.Number("cat_l2"),
      .min_data_per_group = choose.Integer("min_data_per_group", std::clamp(rows / 20, 1.0, 100.0)),
      .max_cat_threshold = static_cast<size_t>(params.Integer("max_cat_threshold")),
  };
  const std::span<const FeatureInfo> features = data.features.features();
  for (size_t i = 0; i < CountDense(features); ++i) {
    if (features[i].monotonic == 0) continue;
    rules.directions.resize(i + 1);
    rules.directions[i] = features[i].monotonic;
  }
  return rules;
}

absl::Status ChooseLinearLeaves(const TrainingData& data, Chooser& choose, BoostingPlan& plan) {
  const std::string_view conflict =
      plan.vector_leaves                      ? "multi_strategy=multi_output_tree"
      : !plan.rules.growth.directions.empty() ? "the column option monotonic"
      : plan.objective == "quantile" || plan.objective == "regression_l1"
          ? "a quantile or the absolute error as the objective"
          : "";
  if (!conflict.empty())
    return Error(reason::kInvalidParameter, "linear_tree cannot be combined with {}", conflict);
  const double mean_weight = TotalWeight(data) / static_cast<double>(data.rows());
  plan.rules.linear_lambda = choose.Value("linear_lambda", mean_weight);
  plan.rules.linear = std::make_shared<const LinearLeaves>(data.features);
  return absl::OkStatus();
}

}  // namespace

std::vector<ParamSpec> BoostingParams() {
  using enum ParamType;
  // clang-format off
  return {
      {"objective", kChoice, "auto", {},
       {"auto", "binary", "multiclass", "regression", "regression_l1", "quantile", "huber",
        "poisson", "gamma", "tweedie"}, false,
       "The loss: log loss for classes; for numbers the squared, absolute, pinball or Huber loss, "
       "or a deviance with a log link."},
      {"alpha", kNumber, 0.9, kProperFraction, {}, false,
       "The quantile that objective=quantile predicts; for huber, the quantile of the errors beyond "
       "which they count linearly."},
      {"tweedie_variance_power", kNumber, 1.5, kTweediePowers, {}, false,
       "For tweedie: the power of the mean that the variance is proportional to."},
      Auto("n_estimators", kInteger, {1, 1'000'000}, true,
           "The number of boosting rounds; with early stopping, the maximum."),
      Auto("learning_rate", kNumber, kFractionAboveZero, true,
           "The shrinkage applied to each tree's contribution."),
      Auto("learning_rate_growth", kNumber, {0, 1}, false,
           "Each round's rate is higher by this fraction of learning_rate, until it reaches 0.15."),
      Auto("num_leaves", kInteger, {2, 131'072}, true, "The maximum number of leaves in a tree."),
      {"max_depth", kInteger, -1.0, {.low = -1}, {}, false,
       "The maximum depth of a tree; -1 or 0 sets no limit."},
      Auto("max_bin", kInteger, {2, 255}, true,
           "The maximum number of histogram bins for a numeric feature."),
      Auto("min_child_samples", kInteger, kNotNegative, false,
           "The minimum number of rows in a leaf, whatever their weights."),
      Auto("min_child_weight", kNumber, kNotNegative, false,
           "The minimum sum of weighted second derivatives (Hessians) in a leaf."),
      {"min_split_gain", kNumber, 0.0, kNotNegative, {}, false,
       "The gain that a split must exceed."},
      Auto("subsample", kNumber, kFractionAboveZero, false,
           "The fraction of the rows drawn for each round."),
      Auto("colsample_bytree", kNumber, kFractionAboveZero, false,
           "The fraction of the features drawn for each tree."),
      Auto("random_thresholds", kNumber, {0, 1}, false,
           "The fraction of the rounds whose trees try one random threshold for each feature."),
      {"reg_alpha", kNumber, 0.0, kNotNegative, {}, false, "The L1 regularization of leaf values."},
      Auto("reg_lambda", kNumber, kNotNegative, false, "The L2 regularization of leaf values."),
      {"linear_tree", kBoolean, false, {}, {}, false,
       "Whether each leaf is linear in the numbers that were tested on the way to it."},
      Auto("linear_lambda", kNumber, kPositive, true,
           "With linear_tree: the L2 regularization of the slopes per standard deviation."),
      Auto("max_delta_step", kNumber, kNotNegative, false,
           "For classes and deviances: the largest value of a leaf, before learning_rate; 0 sets no "
           "limit."),
      {"multi_strategy", kChoice, "auto", {}, {"auto", "one_output_per_tree", "multi_output_tree"},
       false, "For three or more classes: whether a round grows a tree for each, or one for all."},
      {"cat_smooth", kNumber, 10.0, kNotNegative, {}, false,
       "Smooths rare categories when categories are grouped; one with fewer rows joins no group."},
      {"cat_l2", kNumber, 10.0, kNotNegative, {}, false,
       "Added to reg_lambda when a split by a group of categories is scored."},
      Auto("min_data_per_group", kInteger, {.low = 1}, true,
           "The minimum number of rows on each side of a split by a group of categories."),
      {"max_cat_threshold", kInteger, 32.0, {.low = 1}, {}, true,
       "The maximum number of categories in a group."},
      Auto("early_stopping_rounds", kInteger, kNotNegative, false,
           "Stops after this many rounds without progress on a validation split; 0 is off."),
      Auto("folds", kInteger, {1, 20}, false,
           "Averages this many boosters, each fitted without one fold and all stopped at one round; "
           "1 holds out validation_fraction."),
      Auto("validation_fraction", kNumber, kProperFraction, false,
           "The fraction of the rows held out for early stopping."),
      Auto("refit", kBoolean, {}, false,
           "Whether to refit on all rows once early stopping has chosen the number of rounds."),
  };
  // clang-format on
}

absl::Status CheckBoostingParams(const Params& params) {
  const bool never_stops =
      params.IsSet("early_stopping_rounds") && params.Integer("early_stopping_rounds") == 0;
  const std::string_view objective = params.Choice("objective");
  return RefuseInactive(
      params,
      {{objective != "quantile" && objective != "huber",
        {"alpha"},
        "without objective=quantile or huber",
        "set that, or reg_alpha for L1 regularization"},
       {objective != "tweedie",
        {"tweedie_variance_power"},
        "without objective=tweedie",
        "set that"},
       {!params.Boolean("linear_tree"), {"linear_lambda"}, "without linear_tree", "set that"},
       {never_stops,
        {"folds", "validation_fraction", "refit"},
        "with early_stopping_rounds=0",
        "raise early_stopping_rounds"},
       {params.IsSet("folds") && params.Integer("folds") > 1,
        {"validation_fraction", "refit"},
        "with several folds",
        "set folds=1"}});
}

bool StopsEarly(const Params& params) {
  if (params.IsSet("early_stopping_rounds")) return params.Integer("early_stopping_rounds") > 0;
  return AsksForEarlyStopping(params) || !params.IsSet("n_estimators");
}

bool HasVectorLeaves(const Params& params, const ModelShape& shape) {
  const std::string_view strategy = params.Choice("multi_strategy");
  if (strategy != "auto" || params.Boolean("linear_tree")) return strategy == "multi_output_tree";
  // With fewer classes a tree for each is affordable, and at times more accurate. That holds for
  // longer on sparse features such as words, where each class has its own few that matter, and for
  // a given number of rounds, in which one tree gets less far.
  const bool favors_own_trees =
      CountDense(shape.features) < shape.features.size() || params.IsSet("n_estimators");
  return shape.task == Task::kClassification && shape.outputs >= (favors_own_trees ? 100 : 20);
}

absl::StatusOr<BoostingPlan> PlanBoosting(const Params& params, const TrainingData& data,
                                          uint64_t seed) {
  const auto rows = static_cast<double>(data.rows());
  BoostingPlan plan;
  Chooser choose(params, plan.chosen);
  FITD_RETURN_IF_ERROR(ChooseObjective(data, choose, plan));
  plan.deviance = DevianceNamed(plan.objective, params.Number("tweedie_variance_power"));
  if (plan.deviance) FITD_RETURN_IF_ERROR(CheckInSupport(*plan.deviance, data));
  FITD_RETURN_IF_ERROR(RefuseInactive(
      params, {{data.task != Task::kClassification && !plan.deviance,
                {"max_delta_step"},
                "on a numeric target without a log link"},
               {data.outputs < 3, {"multi_strategy"}, "without three or more classes"}}));
  plan.vector_leaves = HasVectorLeaves(params, {data.task, data.features.features(), data.outputs});
  if (data.outputs > 2) {
    choose.Value<std::string>("multi_strategy",
                              plan.vector_leaves ? "multi_output_tree" : "one_output_per_tree");
  }
  plan.alpha = params.Number("alpha");
  const auto features = static_cast<double>(data.features.features().size());
  // In a short, wide table, searching fine bins would take most of the time and gain little.
  plan.max_bin =
      choose.Integer("max_bin", std::clamp(std::max(rows / 16, 2048 / features), 64.0, 255.0));
  // Sampling and short steps guard against noise. A large table has less need of either, and many
  // classes already multiply the trees.
  const bool is_large = rows >= 100'000;
  const bool is_small = IsSmall(params, data);
  const double row_fraction = is_large || is_small ? 1 : rows < 2000 ? 0.7 : 0.9;
  // Among few features, leaving one out of every tree could hide an interaction of them all.
  const double feature_fraction =
      is_large || features < 7 ? 1 : std::clamp(3 / std::sqrt(features), 0.5, 0.8);
  plan.rules = {
      .learning_rate = choose.Value("learning_rate", is_large || data.outputs > 2 ? 0.1 : 0.05),
      .learning_rate_growth = choose.Value("learning_rate_growth",
                                           is_small && choose.IsAuto("learning_rate") ? 0.01 : 0),
      .subsample = choose.Value("subsample", row_fraction),
      .colsample_bytree = choose.Value("colsample_bytree", std::round(20 * feature_fraction) / 20),
      .random_thresholds = choose.Value("random_thresholds", is_small ? 0.7 : 0),
      .growth = ChooseGrowth(params, data, plan.deviance.has_value(), choose),
      .seed = seed};
  if (data.outputs > 2 && !plan.rules.growth.directions.empty()) {
    return Error(reason::kInvalidParameter,
                 "the column option monotonic is for a number or two classes, not for {} classes",
                 data.outputs);
  }
  if (params.Boolean("linear_tree")) FITD_RETURN_IF_ERROR(ChooseLinearLeaves(data, choose, plan));
  ChooseRounds(params, data, choose, plan);
  const bool has_categories =
      std::ranges::count(data.features.features(), FeatureKind::kCategory, &FeatureInfo::kind) > 0;
  WarnOfInactive(params,
                 {!has_categories,
                  {"cat_smooth", "cat_l2", "min_data_per_group", "max_cat_threshold"},
                  "where no feature is categorical"},
                 plan.warnings);
  if (!has_categories) plan.chosen.erase("min_data_per_group");
  return plan;
}

void ReportChoices(const BoostingPlan& plan, FitReport& report) {
  report.chosen = plan.chosen;
  if (report.chosen.contains("n_estimators"))
    report.chosen["n_estimators"] = static_cast<double>(report.iterations);
  report.warnings = plan.warnings;
}

}  // namespace fitd
