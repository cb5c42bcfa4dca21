#include "engine/training/warm_start.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/features/category_index.h"
#include "engine/table/spelling.h"
#include "engine/wire/messages.h"
#include "engine/wire/profile.h"

namespace fitd {
namespace {

absl::Status CheckWarmStarts(const v1::ModelVersion& parent) {
  std::vector<std::string> able;
  for (const LearnerSpec& learner : AllLearners()) {
    if (learner.traits.warm_starts) able.push_back(learner.name);
  }
  const std::string& learner = parent.spec().learner();
  if (parent.spec().decision().calibrate()) {
    return Error(
        reason::kInvalidRequest,
        "a calibrated version cannot be warm-started, since its calibration would no longer hold");
  }
  if (std::ranges::count(able, learner) > 0 && !parent.params().contains("learner"))
    return absl::OkStatus();
  return Error(reason::kInvalidRequest,
               "a model of {} cannot be warm-started; only those of {} can", learner,
               QuoteAll(able));
}

// What the new spec may repeat, but not change.
absl::Status CheckUnchanged(const v1::Spec& given, const v1::Spec& own) {
  const auto differ = [](const auto& ours, const auto& theirs) {
    return !ours.empty() &&
           !std::ranges::equal(ours, theirs, {}, SerializeInOrder, SerializeInOrder);
  };
  const auto is_feature = [&](const std::string& name) {
    return std::ranges::count(own.features(), name) > 0;
  };
  const std::pair<bool, const char*> changes[] = {
      {!given.learner().empty() && given.learner() != own.learner(), "`spec.learner`"},
      {!given.targets().empty() && !std::ranges::equal(given.targets(), own.targets()),
       "`spec.targets`"},
      {given.task() != v1::TASK_UNSPECIFIED && given.task() != own.task(), "`spec.task`"},
      {!given.positive_label().empty() && given.positive_label() != own.positive_label(),
       "`spec.positive_label`"},
      {!given.features().empty() && !std::ranges::is_permutation(given.features(), own.features()),
       "`spec.features`"},
      {std::ranges::any_of(given.ignored_columns(), is_feature), "`spec.ignored_columns`"},
      {given.target_transform() != v1::TARGET_TRANSFORM_UNSPECIFIED &&
           given.target_transform() != own.target_transform(),
       "`spec.target_transform`"},
      {!given.exposure_column().empty() && given.exposure_column() != own.exposure_column(),
       "`spec.exposure_column`"},
      {differ(given.columns(), own.columns()), "`spec.columns`"},
      {differ(given.steps(), own.steps()), "`spec.steps`"}};
  for (const auto& [changed, flag] : changes) {
    if (changed)
      return Error(reason::kInvalidRequest,
                   "{} differs from the earlier version's, which stays; leave it out", flag);
  }
  const v1::DecisionOptions& decision = given.decision();
  const bool has_costs = decision.has_false_positive_cost() || decision.has_false_negative_cost();
  if (given.has_search() || given.diagnosis().ByteSizeLong() > 0 || decision.calibrate() ||
      decision.has_min_precision() || decision.has_min_recall() ||
      (has_costs && !decision.has_threshold())) {
    return Error(reason::kInvalidRequest,
                 "a search, calibration, choosing a threshold and further diagnosis all fit from "
                 "scratch, so "
                 "they do not go with `parent`");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ResolvedSpec> ResolveWarmStart(const v1::Spec& given, const v1::ModelVersion& parent,
                                              std::span<const Field> columns) {
  const v1::Spec& own = parent.spec();
  FITD_RETURN_IF_ERROR(CheckWarmStarts(parent));
  FITD_RETURN_IF_ERROR(CheckUnchanged(given, own));
  v1::Spec spec = given;
  spec.set_learner(own.learner());
  spec.set_task(own.task());
  spec.set_positive_label(own.positive_label());
  spec.set_target_transform(own.target_transform());
  spec.set_exposure_column(own.exposure_column());
  *spec.mutable_targets() = own.targets();
  *spec.mutable_features() = own.features();
  // The earlier time column, which may have had options, need not be in this table.
  spec.clear_columns();
  for (const v1::ColumnOptions& column : own.columns()) {
    const std::string& name = column.name();
    if (name != own.splitting().time_column() || name == given.splitting().time_column() ||
        std::ranges::count(own.features(), name) > 0) {
      *spec.add_columns() = column;
    }
  }
  *spec.mutable_steps() = own.steps();
  // An insertion leaves what is there: the request's own, and then what the parent's search chose.
  for (const v1::Trial& trial : parent.trials()) {
    for (const auto& hyperparameter : trial.params()) {
      if (trial.weight() > 0 && hyperparameter.first.find(':') == std::string::npos &&
          hyperparameter.first != "steps")
        spec.mutable_params()->insert(hyperparameter);
    }
  }
  spec.mutable_params()->insert(own.params().begin(), own.params().end());
  if (parent.has_threshold() && !given.decision().has_threshold())
    spec.mutable_decision()->set_threshold(parent.threshold());

  std::vector<Field> inputs;
  std::vector<std::string> names;
  for (const v1::InputColumn& input : parent.inputs()) inputs.push_back(FieldOf(input.profile()));
  for (const Field& column : columns) names.push_back(column.name);
  FITD_ASSIGN_OR_RETURN(const std::vector<size_t> positions, FindColumns(names, inputs));
  for (size_t i = 0; i < positions.size(); ++i)
    inputs[i].format = inputs[i].format.Or(columns[positions[i]].format);
  const std::set<size_t> taken(positions.begin(), positions.end());
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!taken.contains(i)) inputs.push_back(columns[i]);
  }
  return ResolveSpec(spec, inputs, Preprocessing::kInherited);
}

absl::Status AdoptLabels(TrainingPlan& plan) {
  const OutputSpec& parent = plan.parent->pipeline.output_spec;
  const std::vector<std::string> written = std::exchange(plan.output_spec.labels, parent.labels);
  const CategoryIndex index(parent.labels);
  const bool numeric = AreAllNumbers(parent.labels);
  std::vector<int32_t> ids;
  ids.reserve(written.size());
  for (const std::string& label : written) ids.push_back(index.Find(label, numeric));
  for (const RowIndex row : plan.rows) {
    const std::string& label = written[plan.ground_truth.classes[row]];
    if (ids[plan.ground_truth.classes[row]] != kUnseenCode) continue;
    return Error(reason::kMalformedValue,
                 "row {}, column {}: the earlier version has no class {}, and cannot gain one; "
                 "train anew, or {}",
                 row + 1, Quote(parent.targets[0]), Quote(label), Suggest(label, parent.labels));
  }
  for (int32_t& id : plan.ground_truth.classes)
    id = id == kMissingCode ? kMissingCode : std::max(ids[id], kMissingCode);
  plan.output_spec.positive = parent.positive;
  return absl::OkStatus();
}

absl::Status CheckParentInputs(const TrainingPlan& plan) {
  const Pipeline& parent = plan.parent->pipeline;
  const auto is_same = [](const Field& own, const ResolvedColumn& input) {
    return own.name == input.field.name && own.type == input.field.type;
  };
  // An imported file's record need not describe its pipeline.
  if (!std::ranges::equal(parent.inputs, plan.resolved.inputs, is_same) ||
      parent.output_spec.task != plan.output_spec.task ||
      parent.output_spec.outputs() != plan.output_spec.outputs() || parent.graph.is_ensemble() ||
      parent.graph.primary().learner != plan.resolved.spec.learner()) {
    return Error(reason::kDamagedFile, "the earlier version's record does not describe its model");
  }
  return parent.graph.primary().preprocessor.encoder->Check(parent.inputs, plan.table,
                                                            Rows::Ascending(plan.rows));
}

}  // namespace fitd
