#include "engine/evaluation/cross_validation/fold_shortcuts.h"

#include <algorithm>
#include <cmath>

#include "engine/features/training_categories.h"
#include "engine/learners/shortcuts.h"
#include "engine/training/target_scale.h"

namespace fitd {
namespace {

bool HasStableOptions(const ResolvedColumn& input) {
  const Params& options = input.options;
  if (input.field.type == ColumnType::kCategory) {
    return options.Choice("encode") != "target" && options.Texts("order").empty();
  }
  if (input.field.type != ColumnType::kNumber) return false;
  const std::string_view scale = options.Choice("scale");
  return options.Choice("bins") == "none" && scale != "minmax" && scale != "symmetric";
}

// Calls use() with all `rows` as one fit sees them, unless folds would see them otherwise.
std::vector<double> WithStableFeatures(
    const TrainingPlan& plan, const ResolvedSpec& resolved, std::span<const RowIndex> rows,
    const FitOptions& options, absl::FunctionRef<std::vector<double>(const FoldedData&)> use) {
  if (!resolved.steps.empty() || !std::ranges::all_of(resolved.inputs, HasStableOptions)) return {};
  const auto prepared = PreparedRows::Create(plan, resolved, rows);
  if (!prepared.ok()) return {};
  for (size_t i = 0; i < resolved.inputs.size(); ++i) {
    const ColumnSummary& summary = (*prepared)->columns()[i].summary;
    // Fills and pools come from counts that differ from fold to fold.
    if (summary.numbers.missing + summary.categories.missing > 0 ||
        summary.categories.counts.size() > kMaxUnpooledCategories)
      return {};
  }
  const absl::StatusOr<TrainingData> data = (*prepared)->DataFor(resolved, options);
  if (!data.ok() || !data->weights.empty() || data->rows() < rows.size()) return {};
  FoldedData folded{*data};
  for (const FeatureInfo& feature : data->features.features()) {
    const std::string_view scale = resolved.inputs[feature.column].options.Choice("scale");
    folded.standardized.push_back(
        feature.kind == FeatureKind::kNumber &&
        (scale == "auto" ? resolved.learner.learner->needs().standardized : scale == "standard"));
  }
  std::vector<double> scores = use(folded);
  RestoreTargetScale(plan, Rows::Ascending(rows), scores);
  return scores;
}

// The positions of the rows with a category that no other fold has, and that their fit would not
// know.
std::vector<size_t> FindLoneCategories(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                       absl::FunctionRef<int64_t(size_t)> fold_at) {
  constexpr int64_t kNone = -1;
  constexpr int64_t kSeveral = -2;
  std::vector<size_t> lone;
  for (const Column& column : plan.table.columns) {
    if (column.type != ColumnType::kCategory) continue;
    std::vector<int64_t> homes(column.categories.size(), kNone);
    for (size_t position = 0; position < rows.size(); ++position) {
      int64_t& home = homes[column.codes[rows[position]]];
      home = home == kNone || home == fold_at(position) ? fold_at(position) : kSeveral;
    }
    for (size_t position = 0; position < rows.size(); ++position) {
      if (homes[column.codes[rows[position]]] != kSeveral) lone.push_back(position);
    }
  }
  return lone;
}

}  // namespace

std::vector<double> PredictLeavingOut(const TrainingPlan& plan, const ResolvedSpec& resolved,
                                      std::span<const RowIndex> rows, const FitOptions& options) {
  const auto* learner = dynamic_cast<const LeaveOneOutLearner*>(resolved.learner.learner.get());
  if (learner == nullptr) return {};
  std::vector<double> scores =
      WithStableFeatures(plan, resolved, rows, options, [&](const FoldedData& folded) {
        return learner->PredictLeavingOut(folded, resolved.spec.seed());
      });
  if (scores.empty()) return {};
  const size_t outputs = plan.output_spec.outputs();
  for (const size_t position :
       FindLoneCategories(plan, rows, [](size_t at) { return static_cast<int64_t>(at); })) {
    scores[position * outputs] = NAN;
  }
  for (size_t position = 0; position < rows.size(); ++position) {
    if (plan.ground_truth.HasCopies(rows[position])) scores[position * outputs] = NAN;
  }
  return scores;
}

std::vector<double> PredictFromBlocks(const TrainingPlan& plan, const ResolvedSpec& resolved,
                                      const Folds& folds, size_t repeat,
                                      std::span<const double> path, const FitOptions& options) {
  if (!MayPredictFromBlocks(resolved, folds, path)) return {};
  const auto* learner = dynamic_cast<const BlockLearner*>(resolved.learner.learner.get());
  const std::span<const int32_t> fold_of = folds.of_position(repeat);
  return WithStableFeatures(plan, resolved, folds.rows(), options, [&](const FoldedData& folded) {
    return FindLoneCategories(plan, folds.rows(), [&](size_t at) { return fold_of[at]; }).empty()
               ? learner->PredictOutOfFold(folded, fold_of, folds.per_repeat(), path)
               : std::vector<double>();
  });
}

bool MayPredictFromBlocks(const ResolvedSpec& resolved, const Folds& folds,
                          std::span<const double> path) {
  return dynamic_cast<const BlockLearner*>(resolved.learner.learner.get()) != nullptr &&
         !path.empty() && folds.is_partition();
}

}  // namespace fitd
