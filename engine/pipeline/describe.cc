#include "engine/pipeline/describe.h"

#include <cmath>

#include "engine/base/parallel.h"
#include "engine/pipeline/messages.h"
#include "engine/pipeline/profile.h"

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
  const TableEncoder& encoder = fitted.pipeline.members.front().encoder;
  for (size_t feature = 0; feature < fitted.report.importances.size(); ++feature) {
    v1::InputColumn& input = *record.mutable_inputs(static_cast<int>(encoder.ColumnOf(feature)));
    input.set_importance(input.importance() + fitted.report.importances[feature]);
  }
}

void AddCoefficients(const Outcome& outcome, const FitReport& report, v1::ModelVersion& record) {
  // A learner reports the log-odds of the second class, and a reader expects the positive one's.
  const bool flip = outcome.positive == 0;
  const auto oriented = [flip](double value) { return flip ? 0 - value : value; };
  for (const Coefficient& term : report.coefficients) {
    v1::Coefficient& out = *record.add_coefficients();
    out.set_term(term.term);
    out.set_output(outcome.classifies() ? outcome.labels[flip ? 0 : term.output]
                                        : outcome.targets[term.output]);
    out.set_estimate(oriented(term.estimate));
    if (term.std_error) out.set_std_error(*term.std_error);
    if (term.statistic) out.set_statistic(oriented(*term.statistic));
    if (term.p_value) out.set_p_value(*term.p_value);
  }
}

}  // namespace

v1::ModelVersion DescribeFit(const TrainingPlan& plan, std::span<const RowIndex> rows,
                             const FittedPipeline& fitted) {
  const FitReport& report = fitted.report;
  v1::ModelVersion record;
  *record.mutable_spec() = plan.resolved.spec;
  for (const ParamMap* values : {&plan.resolved.params.values(), &report.chosen}) {
    for (const auto& [name, value] : *values) (*record.mutable_params())[name] = ToValue(value);
  }
  record.mutable_labels()->Assign(plan.outcome.labels.begin(), plan.outcome.labels.end());
  AddInputs(plan, Rows::Ascending(rows), fitted, record);
  record.mutable_provenance()->set_training_rows(rows.size());
  AddWarnings(plan.warnings, *record.mutable_warnings());
  AddWarnings(report.warnings, *record.mutable_warnings());
  record.set_stop_reason(ToMessage(report.stop_reason));
  record.set_iterations(report.iterations);
  AddCoefficients(plan.outcome, report, record);
  for (const auto& [name, value] : report.statistics) {
    if (std::isfinite(value)) (*record.mutable_statistics())[name] = value;
  }
  return record;
}

}  // namespace fitd
