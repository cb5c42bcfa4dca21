#include "engine/training/target_scale.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/learners/exponential_model.h"
#include "engine/learners/families.h"
#include "engine/runtime/exposure.h"
#include "engine/training/trained_model.h"

namespace fitd {
namespace {

absl::Status CheckLogarithms(const TrainingPlan& plan) {
  for (size_t k = 0; k < plan.ground_truth.targets.size(); ++k) {
    for (const RowIndex row : plan.rows) {
      const double value = plan.ground_truth.targets[k][row];
      if (value > 0) continue;
      return Error(reason::kMalformedValue,
                   "row {}, column {}: `spec.target_transform` takes the logarithm, which needs a "
                   "target above 0, not {}{}",
                   row + 1, Quote(plan.output_spec.targets[k]), value,
                   value == 0 ? "; objective=poisson and objective=tweedie allow zeros" : "");
    }
  }
  return absl::OkStatus();
}

absl::Status ReadExposures(size_t input, TrainingPlan& plan) {
  const std::span<const double> exposures = plan.table.columns[input].numbers;
  const std::string& name = plan.resolved.inputs[input].field.name;
  FITD_RETURN_IF_ERROR(CheckExposures(name, exposures, Rows::Ascending(plan.rows)));
  plan.output_spec.exposure = input;
  plan.ground_truth.exposures.assign(exposures.begin(), exposures.end());
  for (const std::span<const double> target : plan.ground_truth.targets) {
    for (const RowIndex row : plan.rows) {
      if (std::isfinite(target[row] / exposures[row])) continue;
      return Error(reason::kMalformedValue,
                   "row {}, column {}: the exposure is so small that the rate overflows", row + 1,
                   Quote(name));
    }
  }
  return absl::OkStatus();
}

void FindSigns(TrainingPlan& plan) {
  for (const std::span<const double> target : plan.ground_truth.targets) {
    const size_t k = plan.output_spec.never_negative.size();
    const std::vector<uint8_t> earlier = plan.parent != nullptr
                                             ? plan.parent->pipeline.output_spec.never_negative
                                             : std::vector<uint8_t>();
    plan.output_spec.never_negative.push_back(
        (k >= earlier.size() || earlier[k] != 0) &&
        std::ranges::none_of(plan.rows, [&](RowIndex row) { return target[row] < 0; }));
  }
}

// AutoML fits the family of the deviance that it is to minimize. What has an exposure, and is never
// negative, is by default a count.
std::optional<TrainingLoss> FamilyForAutoMl(const TrainingPlan& plan) {
  const OutputSpec& spec = plan.output_spec;
  if (!spec.traits().has_numeric_targets || spec.targets.size() > 1 || spec.log_target) return {};
  const std::string& metric = plan.resolved.spec.search().metric();
  if (metric.ends_with("_deviance")) return DevianceNamed(metric.substr(0, metric.find('_')));
  if (!metric.empty() || !spec.exposure || spec.never_negative[0] == 0) return {};
  return DevianceNamed("poisson");
}

}  // namespace

absl::Status PlanTargetScale(TrainingPlan& plan) {
  const v1::Spec& spec = plan.resolved.spec;
  const bool takes_log = spec.target_transform() == v1::TARGET_TRANSFORM_LOG;
  const auto exposure = std::ranges::find_if(plan.resolved.inputs, &ResolvedColumn::is_exposure);
  const bool has_exposure = exposure != plan.resolved.inputs.end();
  if ((takes_log || has_exposure) && !plan.output_spec.traits().has_numeric_targets) {
    return Error(reason::kInvalidRequest, "{} is for regression, not for {}; leave it out",
                 takes_log ? "`spec.target_transform`" : "`spec.exposure_column`",
                 NameOf(plan.output_spec.task));
  }
  if (takes_log && has_exposure) {
    return Error(reason::kInvalidRequest,
                 "`spec.target_transform` does not go with `spec.exposure_column`; glm, and the "
                 "objectives poisson, gamma and tweedie, have a log link of their own");
  }
  plan.output_spec.log_target = takes_log;
  if (takes_log) FITD_RETURN_IF_ERROR(CheckLogarithms(plan));
  if (has_exposure)
    FITD_RETURN_IF_ERROR(ReadExposures(exposure - plan.resolved.inputs.begin(), plan));
  FindSigns(plan);
  plan.output_spec.loss = LossOf(plan, plan.resolved);
  return CheckLoss(plan, plan.resolved);
}

TrainingLoss LossOf(const TrainingPlan& plan, const ResolvedSpec& resolved) {
  TrainingLoss loss = resolved.learner.learner->LossFor(plan.output_spec.task);
  if (resolved.automl) loss = FamilyForAutoMl(plan).value_or(loss);
  // A quantile of the logarithm is the logarithm of that quantile, so its loss stays.
  if (plan.output_spec.log_target && loss.kind == RowLoss::kSquared)
    loss.kind = RowLoss::kSquaredLog;
  return loss;
}

absl::Status CheckLoss(const TrainingPlan& plan, const ResolvedSpec& resolved) {
  const TrainingLoss loss = LossOf(plan, resolved);
  if (!loss.is_deviance()) return absl::OkStatus();
  if (plan.output_spec.log_target) {
    return Error(reason::kInvalidRequest,
                 "{} has a log link of its own, so leave out `spec.target_transform`",
                 FamilyOf(loss));
  }
  for (size_t k = 0; k < plan.ground_truth.targets.size(); ++k) {
    for (const RowIndex row : plan.rows) {
      FITD_RETURN_IF_ERROR(CheckInSupport(loss, plan.ground_truth.targets[k][row], row + 1,
                                          plan.output_spec.targets[k]));
    }
  }
  return absl::OkStatus();
}

SpillVector<double> LearnerTarget(const TrainingPlan& plan, size_t target, Rows rows) {
  const Labels& truth = plan.ground_truth;
  SpillVector<double> values(rows.size());
  rows.ForEach([&](size_t i, size_t row) { values[i] = truth.targets[target][row]; });
  if (plan.output_spec.exposure)
    rows.ForEach([&](size_t i, size_t row) { values[i] /= truth.exposures[row]; });
  if (plan.output_spec.log_target) {
    for (double& value : values) value = std::log(value);
  }
  return values;
}

void RestoreTargetScale(const TrainingPlan& plan, Rows rows, std::span<double> outputs) {
  if (plan.output_spec.log_target) std::ranges::transform(outputs, outputs.begin(), BoundedExp);
  if (plan.output_spec.exposure) ApplyExposures(plan.ground_truth.exposures, rows, outputs);
}

}  // namespace fitd
