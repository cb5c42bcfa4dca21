#include "engine/training/model_record.h"

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/training/trained_model.h"
#include "engine/wire/messages.h"
#include "engine/wire/profile.h"

namespace fitd {
namespace {

v1::StopReason ToMessage(StopReason reason) {
  switch (reason) {
    case StopReason::kSolved:
      return v1::STOP_REASON_SOLVED;
    case StopReason::kConverged:
      return v1::STOP_REASON_CONVERGED;
    case StopReason::kIterationLimit:
      return v1::STOP_REASON_ITERATION_LIMIT;
    case StopReason::kEarlyStopping:
      return v1::STOP_REASON_EARLY_STOPPING;
    case StopReason::kNoImprovement:
      return v1::STOP_REASON_NO_IMPROVEMENT;
  }
  return v1::STOP_REASON_UNSPECIFIED;
}

void AddInputs(const TrainingPlan& plan, Rows rows, const FittedPipeline& fitted,
               v1::ModelVersion& record) {
  for (const ColumnReport& column : fitted.columns) {
    record.add_inputs()->set_treatment(column.treatment);
  }
  ParallelFor(fitted.columns.size(), [&](size_t i) {
    *record.mutable_inputs(static_cast<int>(i))->mutable_profile() = ProfileColumn(
        fitted.pipeline.inputs[i], plan.table.columns[i], rows, fitted.columns[i].summary);
  });
  const Preprocessor& preprocessor = fitted.pipeline.graph.primary().preprocessor;
  std::vector<double> importances = fitted.report.importances;
  if (importances.empty()) return;
  for (auto step = preprocessor.steps.rbegin(); step != preprocessor.steps.rend(); ++step) {
    if (!importances.empty()) importances = (*step)->TraceImportances(importances);
  }
  for (size_t feature = 0; feature < importances.size(); ++feature) {
    preprocessor.encoder->features()[feature].ForEachColumn([&](size_t column, double share) {
      v1::InputColumn& input = *record.mutable_inputs(static_cast<int>(column));
      input.set_importance(input.importance() + share * importances[feature]);
    });
  }
}

// An estimate that a step changes is a sum of several, whose covariances are not known here.
std::vector<Coefficient> InOwnUnits(const Preprocessor& preprocessor,
                                    std::vector<Coefficient> terms) {
  const size_t width = preprocessor.features().size() + 1;
  if (preprocessor.steps.empty()) return terms;
  for (size_t first = 0; first + width <= terms.size(); first += width) {
    std::vector<double> estimates;
    for (size_t i = 0; i < width; ++i) estimates.push_back(terms[first + i].estimate);
    preprocessor.steps.back()->RestoreUnits(estimates);
    for (size_t i = 0; i < width; ++i) {
      Coefficient& term = terms[first + i];
      if (term.estimate != estimates[i]) term = {term.term, term.output, estimates[i]};
    }
  }
  return terms;
}

// Of a vocabulary's terms, only those that weigh most: all would make the record megabytes long.
void KeepHeaviestSparse(std::span<const FeatureInfo> features, std::vector<Coefficient>& terms) {
  const size_t width = features.size() + 1;
  const size_t dense = CountDense(features) + 1;
  if (terms.empty() || width == dense) return;
  const size_t shown =
      std::min(width - dense, std::max<size_t>(kMaxReportLines * width / terms.size(), 10));
  std::vector<Coefficient> kept;
  for (auto first = terms.begin(); first != terms.end(); first += width) {
    std::partial_sort(first + dense, first + dense + shown, first + width,
                      [](const Coefficient& a, const Coefficient& b) {
                        return std::pair(-std::abs(a.estimate), std::string_view(a.term)) <
                               std::pair(-std::abs(b.estimate), std::string_view(b.term));
                      });
    kept.insert(kept.end(), first, first + dense + shown);
  }
  terms = std::move(kept);
}

void AddTrainingCurve(const FitReport& report, v1::ModelVersion& record) {
  constexpr size_t kMaxPoints = 200;
  const size_t rounds = std::max(report.training_losses.size(), report.validation_losses.size());
  const size_t points = std::min(rounds, kMaxPoints);
  for (size_t point = 0; point < points; ++point) {
    const size_t round = points == 1 ? 0 : point * (rounds - 1) / (points - 1);
    const auto loss_in = [&](const std::vector<double>& losses) {
      return losses.size() == rounds ? std::optional(losses[round]) : std::nullopt;
    };
    const auto training = loss_in(report.training_losses);
    const auto validation = loss_in(report.validation_losses);
    if (!std::isfinite(training.value_or(0)) || !std::isfinite(validation.value_or(0))) continue;
    v1::TrainingCurve& curve = *record.mutable_training_curve();
    curve.add_iterations(round + 1);
    if (training) curve.add_training_loss(*training);
    if (validation) curve.add_validation_loss(*validation);
  }
}

void AddCoefficients(const OutputSpec& output_spec, const FittedPipeline& fitted,
                     v1::ModelVersion& record) {
  const Preprocessor& preprocessor = fitted.pipeline.graph.primary().preprocessor;
  std::vector<Coefficient> terms = InOwnUnits(preprocessor, fitted.report.coefficients);
  KeepHeaviestSparse(preprocessor.features(), terms);
  // A learner reports the log-odds of the second class, and a reader expects the positive one's.
  const bool flip = output_spec.positive == 0;
  const auto oriented = [flip](double value) { return flip ? 0 - value : value; };
  for (const Coefficient& term : terms) {
    v1::Coefficient& out = *record.add_coefficients();
    out.set_term(term.term);
    out.set_output(output_spec.classifies() ? output_spec.labels[flip ? 0 : term.output]
                                            : output_spec.targets[term.output]);
    out.set_estimate(oriented(term.estimate));
    if (term.std_error) out.set_std_error(*term.std_error);
    if (term.statistic) out.set_statistic(oriented(*term.statistic));
    if (term.p_value) out.set_p_value(*term.p_value);
  }
}

}  // namespace

v1::ModelVersion DescribeFit(const TrainingPlan& plan, const FittedPipeline& fitted) {
  const FitReport& report = fitted.report;
  v1::ModelVersion record;
  *record.mutable_spec() = plan.resolved.spec;
  PutParams(fitted.params, *record.mutable_params());
  if (const auto threshold = fitted.pipeline.output_spec.threshold)
    record.set_threshold(*threshold);
  if (plan.output_spec.needs_target())
    record.mutable_labels()->Assign(plan.output_spec.labels.begin(), plan.output_spec.labels.end());
  record.mutable_explained_variance()->Assign(report.explained_variance.begin(),
                                              report.explained_variance.end());
  std::vector<RowIndex> rows;
  std::ranges::merge(fitted.rows, fitted.unlabelled, std::back_inserter(rows));
  AddInputs(plan, Rows::Ascending(rows), fitted, record);
  record.mutable_provenance()->set_training_rows(rows.size());
  record.mutable_provenance()->set_duplicate_rows(plan.duplicate_rows);
  if (plan.parent != nullptr) {
    const v1::Provenance& earlier = plan.parent->record.provenance();
    record.mutable_provenance()->set_earlier_rows(earlier.earlier_rows() + earlier.training_rows());
  }
  AddWarnings(plan.warnings, *record.mutable_warnings());
  AddWarnings(report.warnings, *record.mutable_warnings());
  record.set_stop_reason(ToMessage(report.stop_reason));
  record.set_iterations(report.iterations);
  AddCoefficients(plan.output_spec, fitted, record);
  AddLearned(report, record);
  AddTrainingCurve(report, record);
  for (const auto& [name, value] : report.statistics) {
    if (std::isfinite(value)) (*record.mutable_statistics())[name] = value;
  }
  return record;
}

void AddLearned(const FitReport& report, v1::ModelVersion& record) {
  record.mutable_rules()->Assign(report.rules.begin(), report.rules.end());
  for (const LearnedTable& table : report.learned) {
    v1::LearnedTable& out = *record.add_learned();
    out.set_title(table.title);
    for (const LearnedTable::Column& column : table.columns) {
      v1::Column& values = *out.mutable_table()->add_columns();
      values.set_name(column.name);
      values.mutable_numbers()->Assign(column.numbers.begin(), column.numbers.end());
      values.mutable_strings()->Assign(column.strings.begin(), column.strings.end());
    }
  }
}

}  // namespace fitd
