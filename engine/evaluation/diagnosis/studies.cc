#include "engine/evaluation/diagnosis/studies.h"

#include <algorithm>
#include <cmath>

#include "engine/evaluation/diagnosis/scorer.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/table/gather.h"
#include "engine/table/spread_rows.h"
#include "engine/training/variants/hyperparameters.h"
#include "engine/training/variants/search_space.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr double kLearningFractions[] = {0.05, 0.1, 0.2, 0.4, 0.7, 1};
constexpr size_t kValidationPoints = 9;
constexpr size_t kMaxValidationPoints = 100;
constexpr size_t kBootstrapSamples = 20;
constexpr size_t kShuffles = 5;
constexpr size_t kMaxStudiedRows = 5000;

struct Subject {
  const TrainingPlan& plan;
  const Selected& model;
  std::span<const RowIndex> held_out;
  ErrorScorer scorer;
};

absl::StatusOr<Axis> ValidationAxis(const TrainingPlan& plan) {
  if (plan.resolved.automl) {
    return Error(
        reason::kInvalidRequest,
        "a validation curve varies a hyperparameter of one learner, so it does not go with auto");
  }
  google::protobuf::RepeatedPtrField<v1::Dimension> space;
  *space.Add() = plan.resolved.spec.diagnosis().validation_curve();
  FITD_ASSIGN_OR_RETURN(std::vector<Axis> axes, ResolveSpace(plan, space));
  if (axes[0].values.size() <= kMaxValidationPoints) return std::move(axes[0]);
  return Error(reason::kLimitExceeded, "a validation curve may have at most {} values",
               kMaxValidationPoints);
}

// Adds a point for each value whose fit succeeds, and fails only if none does.
absl::Status TraceErrors(
    const Subject& subject, std::span<const ParamValue> values, std::span<const RowIndex> scored,
    const WorkContext& context,
    absl::FunctionRef<absl::StatusOr<FittedPipeline>(size_t, const WorkContext&)> fit,
    v1::ErrorCurve& curve) {
  const auto measure = [&](size_t i, const WorkContext& own) -> absl::StatusOr<v1::ErrorPoint> {
    FITD_ASSIGN_OR_RETURN(const FittedPipeline fitted, fit(i, own));
    FITD_ASSIGN_OR_RETURN(
        const double training,
        subject.scorer.ErrorOf(fitted.pipeline, Thin(fitted.rows, kMaxScoredTrainingRows)));
    FITD_ASSIGN_OR_RETURN(const double held_out, subject.scorer.ErrorOf(fitted.pipeline, scored));
    v1::ErrorPoint point;
    *point.mutable_value() = ToValue(values[i]);
    point.set_training_error(training);
    point.set_held_out_error(held_out);
    return point;
  };
  std::vector<absl::StatusOr<v1::ErrorPoint>> points(values.size());
  FITD_RETURN_IF_ERROR(ForEachFit(
      values.size(), "fit", FitOrder::kSideBySide, context, [&](size_t i, const WorkContext& own) {
        points[i] = measure(i, own);
        return ReasonOf(points[i].status()) == reason::kOutOfMemory.name ? points[i].status()
                                                                         : absl::OkStatus();
      }));
  for (const auto& point : points) {
    if (point.ok()) *curve.add_points() = *point;
  }
  return curve.points().empty() ? points.back().status() : absl::OkStatus();
}

absl::Status AddLearningCurve(const Subject& subject, const WorkContext& context,
                              v1::Diagnosis& out) {
  const std::vector<RowIndex>& rows = subject.model.fitted.rows;
  std::vector<std::vector<RowIndex>> samples;
  std::vector<ParamValue> sizes;
  for (const double fraction : kLearningFractions) {
    const auto count =
        static_cast<size_t>(std::llround(fraction * static_cast<double>(rows.size())));
    std::vector<RowIndex> sample = Sample(subject.plan, rows, std::max<size_t>(count, 5));
    if (!samples.empty() && sample.size() == samples.back().size()) continue;
    sizes.emplace_back(static_cast<double>(sample.size()));
    samples.push_back(std::move(sample));
  }
  out.mutable_learning_curve()->set_key("rows");
  return TraceErrors(
      subject, sizes, subject.held_out, context,
      [&](size_t i, const WorkContext& own) {
        return FitChoice(subject.plan, subject.model.choice, samples[i], own);
      },
      *out.mutable_learning_curve());
}

absl::Status AddValidationCurve(const Subject& subject, const WorkContext& context,
                                v1::Diagnosis& out) {
  const TrainingPlan& plan = subject.plan;
  FITD_ASSIGN_OR_RETURN(const Axis axis, ValidationAxis(plan));
  const std::vector<ParamValue> values = axis.Grid(kValidationPoints);
  const std::vector<RowIndex>& rows = subject.model.fitted.rows;
  const RowSplit split = ToRows(InnerSplitter(plan)(rows, 0.25), rows);
  if (split.held_out.empty())
    return Error(reason::kUnsuitableData, "none of the training rows could be set aside");
  out.mutable_validation_curve()->set_key(axis.key);
  return TraceErrors(
      subject, values, split.held_out, context,
      [&](size_t i, const WorkContext& own) -> absl::StatusOr<FittedPipeline> {
        ParamMap hyperparameters = subject.model.choice.parts[0].hyperparameters;
        hyperparameters[axis.key] = values[i];
        DropInactiveHyperparameters(plan, hyperparameters);
        FITD_ASSIGN_OR_RETURN(const ResolvedSpec variant,
                              ApplyHyperparameters(plan, hyperparameters));
        return FitPipeline(plan, variant, split.train, own.ForFit(plan));
      },
      *out.mutable_validation_curve());
}

// A plan of only `rows`, in which a row that stands twice has a copy.
TrainingPlan Resample(const TrainingPlan& plan, std::span<const RowIndex> rows) {
  TrainingPlan copy{plan.resolved, plan.output_spec, Gather(plan.table, rows)};
  copy.ground_truth.Append(plan.ground_truth, Rows::List(rows));
  copy.ground_truth.copy_sets.clear();
  copy.groups.names = plan.groups.names;
  const SpillVector<RowIndex> first_copies = plan.ground_truth.FirstCopies(rows);
  for (const RowIndex row : rows) {
    const RowIndex first =
        plan.ground_truth.HasCopies(row) ? rows[first_copies[copy.rows.size()]] : row;
    copy.ground_truth.copy_sets.push_back(static_cast<int32_t>(first));
    copy.rows.push_back(copy.rows.size());
    if (!plan.groups.names.empty()) copy.groups.of_row.push_back(plan.groups.of_row[row]);
    if (!plan.weights.empty()) copy.weights.push_back(plan.weights[row]);
    if (!plan.times.empty()) copy.times.push_back(plan.times[row]);
  }
  return copy;
}

// The mean of the fits' squared errors is that of their mean prediction plus their variance.
absl::Status AddBiasVariance(const Subject& subject, const WorkContext& context,
                             v1::Diagnosis& out) {
  const TrainingPlan& plan = subject.plan;
  const std::vector<RowIndex>& rows = subject.model.fitted.rows;
  const std::vector<RowIndex> scored = Thin(subject.held_out, kMaxStudiedRows);
  std::vector<std::vector<double>> predictions(kBootstrapSamples);
  FITD_RETURN_IF_ERROR(
      ForEachFit(predictions.size(), "fit", FitOrder::kSideBySide, context,
                 [&](size_t i, const WorkContext& own) -> absl::Status {
                   Random random(plan.resolved.spec.seed(), kSampleStream + 1 + i);
                   std::vector<RowIndex> drawn(rows.size());
                   for (RowIndex& row : drawn) row = rows[random.Below(rows.size())];
                   std::ranges::sort(drawn);
                   const TrainingPlan sample = Resample(plan, drawn);
                   FITD_ASSIGN_OR_RETURN(const FittedPipeline fitted,
                                         FitChoice(sample, subject.model.choice, sample.rows, own));
                   FITD_ASSIGN_OR_RETURN(
                       predictions[i], fitted.pipeline.Score(plan.table, Rows::Ascending(scored)));
                   return absl::OkStatus();
                 }));
  const Labels ground_truth = LabelsOfRows(plan, scored);
  const auto squared_error = [&](std::span<const double> scores) {
    return Mean::Of(RowLosses(RowLoss::kSquared, plan.output_spec, ground_truth,
                              Predictions::Of(scores, plan.output_spec.outputs())))
        .value;
  };
  std::vector<double> mean(predictions[0].size());
  double total = 0;
  for (const std::vector<double>& own : predictions) {
    for (size_t i = 0; i < own.size(); ++i) mean[i] += own[i] / kBootstrapSamples;
    total += squared_error(own) / kBootstrapSamples;
  }
  if (!std::isfinite(total))
    return Error(reason::kUnsuitableData, "the errors are too large to square");
  v1::BiasVariance& parts = *out.mutable_bias_variance();
  parts.set_bias_and_noise(squared_error(mean));
  parts.set_variance(std::max(total - parts.bias_and_noise(), 0.0));
  parts.set_samples(kBootstrapSamples);
  return absl::OkStatus();
}

absl::Status AddImportances(const Subject& subject, const WorkContext& context,
                            v1::Diagnosis& out) {
  const TrainingPlan& plan = subject.plan;
  const Pipeline& pipeline = subject.model.fitted.pipeline;
  const std::vector<RowIndex> rows = Thin(subject.held_out, kMaxStudiedRows);
  FITD_ASSIGN_OR_RETURN(const double whole, subject.scorer.ErrorOf(pipeline, rows));
  std::vector<v1::ColumnImportance> importances;
  const size_t inputs = pipeline.inputs.size();
  for (size_t i = 0; i < inputs; ++i) {
    context.progress(static_cast<double>(i) / static_cast<double>(inputs), "");
    std::vector<double> increases;
    Random random(plan.resolved.spec.seed(), kShuffleStream + i);
    for (size_t shuffle = 0; shuffle < kShuffles; ++shuffle) {
      FITD_ASSIGN_OR_RETURN(const SpillVector<double> losses,
                            subject.scorer.LossesShuffling({&i, 1}, pipeline, rows, random));
      increases.push_back(subject.scorer.ErrorOf(losses) - whole);
    }
    const Mean increase = Mean::Of(increases);
    if (!std::isfinite(increase.spread))
      return Error(reason::kUnsuitableData, "the errors are too large to square");
    v1::ColumnImportance& importance = importances.emplace_back();
    importance.set_column(pipeline.inputs[i].name);
    importance.set_increase(increase.value);
    importance.set_std_deviation(increase.spread);
  }
  std::ranges::stable_sort(importances, std::greater(), &v1::ColumnImportance::increase);
  out.mutable_permutation_importances()->Assign(importances.begin(), importances.end());
  return absl::OkStatus();
}

struct Study {
  const char* name;
  absl::Status (*add)(const Subject&, const WorkContext&, v1::Diagnosis&);
};

std::vector<Study> StudiesOf(const v1::Spec& spec) {
  const v1::DiagnosisOptions& asked = spec.diagnosis();
  std::vector<Study> studies;
  if (asked.learning_curve()) studies.push_back({"learning curve", AddLearningCurve});
  if (asked.has_validation_curve()) studies.push_back({"validation curve", AddValidationCurve});
  if (asked.bias_variance()) studies.push_back({"bias and variance", AddBiasVariance});
  if (asked.permutation_importance()) studies.push_back({"permutation importance", AddImportances});
  return studies;
}

}  // namespace

bool AsksForStudies(const v1::Spec& spec) { return !StudiesOf(spec).empty(); }

absl::Status CheckStudies(const TrainingPlan& plan, size_t held_out_rows) {
  const std::vector<Study> studies = StudiesOf(plan.resolved.spec);
  if (!studies.empty() && !plan.output_spec.is_supervised()) {
    return Error(reason::kInvalidRequest, "the {} is for classification and regression",
                 studies[0].name);
  }
  if (!studies.empty() && held_out_rows == 0) {
    return Error(reason::kInvalidRequest,
                 "the {} cannot be measured without held-out rows; raise `holdout_fraction`",
                 studies[0].name);
  }
  return plan.resolved.spec.diagnosis().has_validation_curve() ? ValidationAxis(plan).status()
                                                               : absl::OkStatus();
}

absl::Status AddStudies(const TrainingPlan& plan, const Selected& model,
                        std::span<const RowIndex> held_out, const WorkContext& context,
                        v1::Diagnosis& diagnosis) {
  const Subject subject{plan, model, held_out, {plan, model.fitted.pipeline.output_spec}};
  const std::vector<Study> studies = StudiesOf(plan.resolved.spec);
  const auto count = static_cast<double>(studies.size());
  absl::Status first_failure;
  double done = 0;
  for (const auto& [name, add] : studies) {
    first_failure.Update(InContext(
        name, add(subject, context.Part(done / count, (done + 1) / count, name), diagnosis)));
    ++done;
  }
  return first_failure;
}

}  // namespace fitd
