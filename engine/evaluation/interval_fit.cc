#include "engine/evaluation/interval_fit.h"

#include <algorithm>
#include <cmath>

#include "engine/evaluation/metrics/losses.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/math/weighted_quantile.h"
#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

constexpr size_t kFewestScaleRows = 100;
constexpr size_t kEnoughScaleRows = 3000;

OutOfFoldScores PartOf(const HoldoutFit& fit, std::span<const RowIndex> positions) {
  const Predictions all = Predictions::Of(fit.scores, fit.plan.output_spec.outputs());
  OutOfFoldScores part;
  for (const RowIndex position : positions) {
    part.rows.push_back(fit.held_out[position]);
    std::ranges::copy(all[position], std::back_inserter(part.scores));
  }
  return part;
}

// Those of AutoML, or else those of a fit on each half of a sample of the training rows for the
// other half. Empty if that fails, as it may on so few rows.
OutOfFoldScores PredictTrainingRows(const HoldoutFit& fit, const WorkContext& context) {
  constexpr size_t kEnoughRows = 1200;
  const TrainingPlan& plan = fit.plan;
  if (plan.resolved.automl) return fit.model.choice.out_of_fold.value_or(OutOfFoldScores());
  const std::vector<RowIndex> rows = Sample(plan, fit.model.fitted.rows, kEnoughRows);
  const RowSplit halves = ToRows(InnerSplitter(plan)(rows, 0.5), rows);
  if (rows.size() < kFewestScaleRows || halves.held_out.empty()) return {};
  OutOfFoldScores unseen;
  for (const auto& [from, to] :
       {std::pair(&halves.train, &halves.held_out), {&halves.held_out, &halves.train}}) {
    const absl::StatusOr<FittedPipeline> half =
        FitChoice(plan, fit.model.choice, *from, context.Here());
    const auto scores =
        half.ok() ? half->pipeline.Score(plan.table, Rows::Ascending(*to)) : half.status();
    if (!scores.ok()) return {};
    std::ranges::copy(*to, std::back_inserter(unseen.rows));
    std::ranges::copy(*scores, std::back_inserter(unseen.scores));
  }
  return unseen;
}

// The mean negative log likelihood of the sizes as exponential variables, up to a constant.
double MisfitOf(const ErrorScale::Trend& trend, std::span<const double> predictions,
                std::span<const double> sizes) {
  const auto rows = static_cast<double>(sizes.size());
  double ratios = 0;
  double logs = 0;
  for (size_t row = 0; row < sizes.size(); ++row) {
    const double factor = trend(predictions[row]);
    ratios += sizes[row] / factor / rows;
    logs += std::log(factor) / rows;
  }
  return std::log(ratios) + logs;
}

// A trend must gain more than chance would.
ErrorScale::Trend FitTrend(std::span<const double> predictions, std::span<const double> sizes) {
  ErrorScale::Trend best;
  double lowest = MisfitOf(best, predictions, sizes) - 2 / static_cast<double>(sizes.size());
  for (const double fraction : {0.02, 0.25, 0.5}) {
    const double least =
        std::max(WeightedQuantile(predictions, {}, fraction), 0.1 * Mean::Of(predictions).value);
    for (int sixths = 1; sixths <= 9 && least > 0; ++sixths) {
      const ErrorScale::Trend trend{sixths / 6.0, least};
      if (const double misfit = MisfitOf(trend, predictions, sizes); misfit < lowest) {
        lowest = misfit;
        best = trend;
      }
    }
  }
  return best;
}

// Those that a few hundred rows can say something about. The prediction stands for the rest.
std::vector<uint32_t> ScaleInputs(const TrainingPlan& plan) {
  constexpr size_t kMostInputs = 200;
  constexpr size_t kMostCategories = 50;
  std::vector<uint32_t> inputs;
  for (uint32_t i = 0; i < plan.resolved.inputs.size() && inputs.size() < kMostInputs; ++i) {
    const ColumnType type = plan.resolved.inputs[i].field.type;
    if (HoldsNumbers(type) || (type == ColumnType::kCategory &&
                               plan.table.columns[i].categories.size() <= kMostCategories))
      inputs.push_back(i);
  }
  return inputs;
}

// A few small boosted trees with the gamma objective, under which each row counts by its ratio to
// the prediction.
absl::StatusOr<ModelGraph> FitSizes(std::span<const Field> fields, const Table& table,
                                    std::span<const double> sizes) {
  const auto rows = static_cast<double>(table.rows);
  FITD_ASSIGN_OR_RETURN(
      const ConfiguredLearner booster,
      CreateLearner(kDefaultLearner,
                    {{"objective", "gamma"},
                     {"num_leaves", 4.0},
                     {"learning_rate", 0.2},
                     {"n_estimators", 50.0},
                     {"early_stopping_rounds", 10.0},
                     {"max_bin", 32.0},
                     {"subsample", 1.0},
                     {"colsample_bytree", 1.0},
                     {"refit", true},
                     {"min_child_samples", std::round(std::clamp(rows / 20, 15.0, 60.0))}}));
  std::vector<ResolvedColumn> columns;
  for (const Field& field : fields) {
    FITD_ASSIGN_OR_RETURN(columns.emplace_back(), ResolveColumn(field, {}, {}));
  }
  const Rows all = Rows::All(table.rows);
  FITD_ASSIGN_OR_RETURN(FittedTable encoded,
                        TableEncoder::Fit(columns, table, all, booster.learner->needs(), {}));
  const Preprocessor preprocessor{std::make_shared<const TableEncoder>(std::move(encoded.encoder))};
  const PreprocessedRows features(*preprocessor.encoder, std::move(encoded.training), all);
  const auto split = [&](double /*fraction*/) {
    RowSplit parts;
    for (RowIndex row = 0; row < table.rows; ++row)
      (row % 3 == 2 ? parts.held_out : parts.train).push_back(row);
    return parts;
  };
  FITD_ASSIGN_OR_RETURN(
      FitResult fit,
      booster.learner->Fit({features.source(), Task::kRegression, 1, {}, sizes, {}, split}, {}));
  return ModelGraph(
      {{.learner = kDefaultLearner, .preprocessor = preprocessor, .model = std::move(fit.model)}});
}

// One that is the same for all rows, if the errors are all 0 or too large to compute with.
ErrorScale FitScale(const TrainingPlan& plan, const Pipeline& pipeline,
                    const OutOfFoldScores& known) {
  const OutputSpec& spec = pipeline.output_spec;
  Labels ground_truth;
  ground_truth.Append(plan.ground_truth, Rows::List(known.rows));
  const Predictions predictions = Predictions::Of(known.scores, spec.outputs());
  ErrorScale scale{ScaleInputs(plan)};
  for (size_t k = 0; k < spec.outputs(); ++k) {
    std::vector<double> sizes;
    double largest = 0;
    for (size_t row = 0; row < known.rows.size(); ++row) {
      sizes.push_back(AsSupervised(spec.definition())
                          ->Nonconformity(spec, predictions[row], ground_truth, row, k));
      largest = std::max(largest, spec.log_target ? 1 : std::abs(predictions[row][k]));
    }
    const double mean = Mean::Of(sizes).value;
    if (!(mean > 1e-9 * largest && mean < 1e300)) return {};
    // Else rows that were predicted exactly would get intervals of no width.
    for (double& size : sizes) size += 0.02 * mean;
    const Table table = scale.TableFrom(plan.table, Rows::List(known.rows), known.scores, k);
    const std::span<const double> predicted = table.columns.back().numbers;
    const ErrorScale::Trend trend = spec.never_negative[k] != 0 && !spec.log_target
                                        ? FitTrend(predicted, sizes)
                                        : ErrorScale::Trend();
    for (size_t row = 0; row < sizes.size(); ++row) sizes[row] /= trend(predicted[row]);
    absl::StatusOr<ModelGraph> graph = FitSizes(scale.FieldsFrom(pipeline.inputs), table, sizes);
    if (!graph.ok()) return {};
    scale.targets.push_back({trend, *std::move(graph)});
  }
  return scale;
}

}  // namespace

absl::StatusOr<HeldOutErrors> FitIntervals(const HoldoutFit& fit, const WorkContext& context) {
  const TrainingPlan& plan = fit.plan;
  const Pipeline& pipeline = fit.model.fitted.pipeline;
  const OutputSpec& spec = pipeline.output_spec;
  if (!spec.traits().has_numeric_targets || spec.outputs() > ErrorScale::kMaxTargets ||
      fit.held_out.empty())
    return HeldOutErrors::Of(spec, LabelsOfRows(plan, fit.held_out), fit.scores);

  // A small holdout has no rows to spare.
  const size_t spared = std::min(fit.held_out.size() / 3, kEnoughScaleRows);
  OutOfFoldScores scaling;
  OutOfFoldScores measuring{{fit.held_out.begin(), fit.held_out.end()},
                            {fit.scores.begin(), fit.scores.end()}};
  if (spared >= kFewestScaleRows) {
    const RowSplit split = SetAside(plan, fit.held_out, fit.held_out.size() - spared,
                                    Random(plan.resolved.spec.seed(), kInnerStream));
    if (!split.held_out.empty()) {
      scaling = PartOf(fit, Thin(split.train, kEnoughScaleRows));
      measuring = PartOf(fit, split.held_out);
    }
  } else {
    scaling = PredictTrainingRows(fit, context);
  }

  ErrorScale scale;
  if (scaling.rows.size() >= kFewestScaleRows) scale = FitScale(plan, pipeline, scaling);
  FITD_ASSIGN_OR_RETURN(
      const std::vector<double> scales,
      scale.Of(pipeline.inputs, plan.table, Rows::Ascending(measuring.rows), measuring.scores));
  HeldOutErrors errors =
      HeldOutErrors::Of(spec, LabelsOfRows(plan, measuring.rows), measuring.scores, scales);
  errors.scale = std::move(scale);
  return errors;
}

}  // namespace fitd
