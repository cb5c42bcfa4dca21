#include "engine/evaluation/cross_validation/fold_fitter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "engine/evaluation/cross_validation/fold_shortcuts.h"
#include "engine/evaluation/cross_validation/row_timing.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/learners/blocks.h"
#include "engine/training/target_scale.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr size_t kMaxSharingFolds = 100;
constexpr size_t kMaxPooledFits = 10'000;

// All that a fold's preprocessing depends on, besides its rows.
std::string PreprocessingKey(const ResolvedSpec& resolved) {
  v1::Spec part;
  *part.mutable_columns() = resolved.spec.columns();
  *part.mutable_steps() = resolved.spec.steps();
  const auto needs = std::bit_cast<std::array<char, sizeof(FeatureNeeds)>>(resolved.needs());
  return std::string(needs.begin(), needs.end()) +
         (resolved.learner.traits.unlabelled_rows ? "u" : "-") + SerializeInOrder(part);
}

// Roughly what a fold keeps: lists of rows and targets, bins, and a sparse row's terms.
double SharedBytes(const TrainingPlan& plan, size_t rows) {
  double bytes = 32;
  for (const ResolvedColumn& input : plan.resolved.inputs)
    bytes +=
        input.field.type == ColumnType::kText || input.field.type == ColumnType::kArray ? 800 : 4;
  return bytes * static_cast<double>(rows);
}

bool AllFinite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace

std::string_view PathParamOf(const ResolvedSpec& resolved) {
  const auto* learner = dynamic_cast<const PathLearner*>(resolved.learner.learner.get());
  return learner == nullptr ? "" : learner->path_param();
}

FoldFitter::FoldFitter(const TrainingPlan& plan, Folds folds)
    : plan_(plan), folds_(std::move(folds)) {
  for (size_t fold = 0; fold < count(); ++fold) {
    ground_truths_.push_back(folds_.is_pooled() ? LabelsOfRows(plan, folds_.rows())
                                                : LabelsOfRows(plan, folds_.Split(fold).held_out));
  }
  if (folds_.count() <= kMaxSharingFolds) shared_.resize(folds_.count());
}

std::vector<RowIndex> FoldFitter::AllRows(size_t folds) const {
  if (folds_.is_pooled()) return {folds_.rows().begin(), folds_.rows().end()};
  std::vector<RowIndex> all;
  for (size_t fold = 0; fold < folds; ++fold)
    std::ranges::copy(folds_.Split(fold).held_out, std::back_inserter(all));
  return all;
}

Labels FoldFitter::AllLabels(size_t folds) const {
  Labels all;
  for (const Labels& own : std::span(ground_truths_).first(folds))
    all.Append(own, Rows::All(own.rows()));
  return all;
}

absl::StatusOr<std::vector<FoldPredictions>> FoldFitter::Predict(const ResolvedSpec& resolved,
                                                                 std::span<const double> path,
                                                                 size_t first, size_t last,
                                                                 const WorkContext& context) {
  if (first == 0 && last == count() && !folds_.is_pooled()) {
    std::vector<FoldPredictions> predictions = PredictByShortcut(resolved, path, context);
    if (!predictions.empty()) return predictions;
  }
  std::vector<size_t> folds(last - first);
  std::iota(folds.begin(), folds.end(), first);
  return PredictEach(resolved, path, folds, context);
}

bool FoldFitter::FitsEachFold(const ResolvedSpec& resolved, std::span<const double> path) const {
  return !MayPredictFromBlocks(resolved, folds_, path);
}

absl::StatusOr<std::vector<FoldPredictions>> FoldFitter::PredictEach(const ResolvedSpec& resolved,
                                                                     std::span<const double> path,
                                                                     std::span<const size_t> folds,
                                                                     const WorkContext& context) {
  FitIntoMemory(context.memory_bytes);
  std::vector<FoldPredictions> predictions(folds.size());
  FITD_RETURN_IF_ERROR(ForEachFit(
      predictions.size(), "fold", FitOrder::kSideBySide, context,
      [&](size_t i, const WorkContext& own) -> absl::Status {
        FITD_ASSIGN_OR_RETURN(predictions[i], folds_.is_pooled()
                                                  ? PredictPooled(resolved, path, own)
                                                  : PredictFold(resolved, path, folds[i], own));
        return absl::OkStatus();
      }));
  return predictions;
}

void FoldFitter::FitIntoMemory(double bytes) {
  if (4 * SharedBytes(plan_, folds_.rows().size()) * static_cast<double>(shared_.size()) > bytes)
    shared_.clear();
}

absl::StatusOr<std::shared_ptr<FoldFitter::Shared>> FoldFitter::Prepare(
    const ResolvedSpec& resolved, size_t fold) {
  std::shared_ptr<Shared> unkept;
  std::shared_ptr<Shared>& shared = shared_.empty() ? unkept : shared_[fold];
  if (std::string key = PreprocessingKey(resolved); !shared || shared->key != key) {
    shared.reset();
    RowSplit split = folds_.Split(fold);
    FITD_ASSIGN_OR_RETURN(auto training, PreparedRows::Create(plan_, resolved, split.train));
    shared = std::make_shared<Shared>();
    shared->held_out = std::move(split.held_out);
    shared->training = std::move(training);
    shared->held_out_features.emplace(shared->training->preprocessor(), plan_.table,
                                      Rows::Ascending(shared->held_out));
    shared->key = std::move(key);  // Last, since time may run out at any step.
  }
  return shared;
}

double FoldFitter::MicrosecondsFor(const Shared& fold, const Model& model) const {
  return MicrosecondsPerRow(plan_.table, fold.held_out, [&](const Table& one) {
    PredictInBlocks(model,
                    PreprocessedRows(fold.training->preprocessor(), one, Rows::All(1)).source(),
                    plan_.output_spec.outputs());
  });
}

absl::StatusOr<FoldPredictions> FoldFitter::PredictFold(const ResolvedSpec& resolved,
                                                        std::span<const double> path, size_t fold,
                                                        const WorkContext& context) {
  FITD_ASSIGN_OR_RETURN(const std::shared_ptr<Shared> shared, Prepare(resolved, fold));
  const FitOptions options = context.ForFit(plan_);
  FITD_ASSIGN_OR_RETURN(const TrainingData data, shared->training->DataFor(resolved, options));
  FitContext fit_context = options.Context(resolved.spec.seed());
  fit_context.shared = &shared->work;
  const Learner& learner = *resolved.learner.learner;
  const FeatureSource& held_out = shared->held_out_features->source();
  FoldPredictions predictions;
  if (path.empty()) {
    FITD_ASSIGN_OR_RETURN(FitResult fit, learner.Fit(data, fit_context));
    predictions = {PredictInBlocks(*fit.model, held_out, data.outputs),
                   fit.model->gives_probabilities(), fit.report.iterations,
                   std::move(fit.report.warnings)};
    if (times_rows_) predictions.microseconds_per_row = MicrosecondsFor(*shared, *fit.model);
  } else {
    FITD_ASSIGN_OR_RETURN(
        const PathPredictor predict,
        dynamic_cast<const PathLearner&>(learner).FitPath(data, fit_context, path));
    predictions.scores = PredictInBlocks(held_out, path.size() * data.outputs, predict);
  }
  RestoreTargetScale(plan_, Rows::Ascending(shared->held_out), predictions.scores);
  if (AllFinite(predictions.scores)) return predictions;
  return Error(reason::kUnsuitableData,
               "a held-out row's numbers are so large that its prediction overflows");
}

absl::StatusOr<FoldPredictions> FoldFitter::PredictPooled(const ResolvedSpec& resolved,
                                                          std::span<const double> path,
                                                          const WorkContext& context) {
  const size_t width = std::max<size_t>(path.size(), 1) * plan_.output_spec.outputs();
  FoldPredictions pooled;
  if (folds_.is_row_by_row() && path.empty() && !times_rows_) {
    pooled.scores = PredictLeavingOut(plan_, resolved, folds_.rows(), context.ForFit(plan_));
  }
  pooled.scores.resize(folds_.rows().size() * width, NAN);
  std::vector<std::vector<size_t>> positions(folds_.count());
  for (size_t position = 0; position < folds_.rows().size(); ++position) {
    if (AllFinite(std::span(pooled.scores).subspan(position * width, width))) continue;
    positions[folds_.of_position(0)[position]].push_back(position);
  }
  std::erase_if(positions, [](const std::vector<size_t>& own) { return own.empty(); });
  FITD_RETURN_IF_ERROR(CheckPooledFits(positions.size()));
  FITD_RETURN_IF_ERROR(
      ForEachFit(positions.size(), "fold", FitOrder::kSideBySide, context,
                 [&](size_t i, const WorkContext& own) -> absl::Status {
                   FITD_ASSIGN_OR_RETURN(
                       FoldPredictions predictions,
                       PredictFold(resolved, path, folds_.of_position(0)[positions[i][0]], own));
                   for (size_t row = 0; row < positions[i].size(); ++row) {
                     std::copy_n(&predictions.scores[row * width], width,
                                 &pooled.scores[positions[i][row] * width]);
                   }
                   if (i == 0) {
                     pooled.has_probabilities = predictions.has_probabilities;
                     pooled.iterations = predictions.iterations;
                     pooled.microseconds_per_row = predictions.microseconds_per_row;
                     pooled.warnings = std::move(predictions.warnings);
                   }
                   return absl::OkStatus();
                 }));
  return pooled;
}

std::vector<FoldPredictions> FoldFitter::PredictByShortcut(const ResolvedSpec& resolved,
                                                           std::span<const double> path,
                                                           const WorkContext& context) const {
  const size_t width = path.size() * plan_.output_spec.outputs();
  std::vector<FoldPredictions> predictions(count());
  for (size_t repeat = 0; repeat * folds_.per_repeat() < count(); ++repeat) {
    const std::vector<double> scores =
        PredictFromBlocks(plan_, resolved, folds_, repeat, path, context.ForFit(plan_));
    if (scores.empty() || !AllFinite(scores)) return {};
    const size_t first = repeat * folds_.per_repeat();
    for (size_t fold = first; fold < first + folds_.per_repeat(); ++fold) {
      predictions[fold].scores.reserve(ground_truths_[fold].rows() * width);
    }
    const double* row = scores.data();
    for (const int32_t fold : folds_.of_position(repeat)) {
      std::vector<double>& own = predictions[first + fold].scores;
      own.insert(own.end(), row, row + width);
      row += width;
    }
  }
  return predictions;
}

absl::Status CheckPooledFits(size_t fits) {
  if (fits <= kMaxPooledFits) return absl::OkStatus();
  return Error(reason::kLimitExceeded,
               "leave-one-out would take {} fits here, and at most {} are allowed; use "
               "`spec.splitting.folds=10`",
               fits, kMaxPooledFits);
}

}  // namespace fitd
