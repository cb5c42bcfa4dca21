#include "engine/training/spec/resolved_spec.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/learners/all_learners.h"
#include "engine/runtime/tasks/task_definition.h"
#include "engine/training/spec/column_roles.h"
#include "engine/training/spec/option_effects.h"
#include "engine/training/split_columns.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

// So that the stored spec says what each kDecimalOne turned out to mean.
void RecordDecimalOnes(const ParamMap& resolved, ValueMap& given) {
  for (auto& [name, value] : given) {
    if (value.string_value() == kDecimalOne) value = ToValue(resolved.at(name));
  }
}

absl::Status ResolveLearner(ResolvedSpec& resolved) {
  v1::Spec& spec = resolved.spec;
  if (spec.learner().empty()) spec.set_learner(kDefaultLearner);
  FITD_ASSIGN_OR_RETURN(const ParamMap given, ToParams(spec.params()));
  if (const LearnerListing& automl = AutoMlListing(); spec.learner() == automl.name) {
    FITD_ASSIGN_OR_RETURN(const Params params,
                          Params::Resolve(automl.params, given, "parameter", automl.name));
    FITD_ASSIGN_OR_RETURN(resolved.automl, AutoMlOptions::From(params, given));
    FITD_ASSIGN_OR_RETURN(resolved.learner, CreateLearner(kDefaultLearner, {}));
    resolved.learner.traits = automl.traits;
    RecordDecimalOnes(params.values(), *spec.mutable_params());
  } else {
    FITD_ASSIGN_OR_RETURN(resolved.learner, CreateLearner(spec.learner(), given));
    RecordDecimalOnes(resolved.learner.params, *spec.mutable_params());
  }
  if (!spec.weight_column().empty() && !resolved.learner.traits.row_weights) {
    return Error(reason::kInvalidRequest,
                 "{} takes no sample weights; leave out `spec.weight_column`", spec.learner());
  }
  if (!spec.exposure_column().empty() && !resolved.learner.traits.row_weights) {
    return Error(reason::kInvalidRequest,
                 "{} takes no sample weights, which `spec.exposure_column` needs", spec.learner());
  }
  return absl::OkStatus();
}

absl::Status ResolveSteps(ResolvedSpec& resolved) {
  for (v1::Step& step : *resolved.spec.mutable_steps()) {
    FITD_ASSIGN_OR_RETURN(const StepSpec* spec, FindStep(step.name()));
    for (const auto& earlier : resolved.steps) {
      if (earlier.first != spec) continue;
      return Error(reason::kInvalidRequest, "the step {} stands twice", spec->name);
    }
    FITD_ASSIGN_OR_RETURN(const ParamMap given, ToParams(step.options()));
    FITD_ASSIGN_OR_RETURN(
        Params options, Params::Resolve(spec->options, given, "option", "the step " + spec->name));
    RecordDecimalOnes(options.values(), *step.mutable_options());
    resolved.steps.emplace_back(spec, std::move(options));
  }
  for (const auto& [step, options] : resolved.steps) {
    if (!step->gives_missing_values || resolved.needs().native_missing) continue;
    return Error(
        reason::kInvalidRequest,
        "the step {} may give missing values, so it needs a learner that takes those, such "
        "as {}, and no step that does not",
        step->name, kDefaultLearner);
  }
  return absl::OkStatus();
}

std::vector<std::string> LearnersThat(absl::FunctionRef<bool(const LearnerTraits&)> can) {
  std::vector<std::string> names;
  for (const LearnerSpec& learner : AllLearners()) {
    if (can(learner.traits)) names.push_back(learner.name);
  }
  return names;
}

// Refuses an option that the learner would pass over, or that would not reach it.
absl::Status CheckLearnerOptions(const ParamMap& given, const ResolvedSpec& resolved) {
  for (const char* option : kLearnerOptions) {
    const auto takes = [&](const LearnerTraits& traits) {
      return std::count(traits.column_options.begin(), traits.column_options.end(), option) > 0;
    };
    if (!given.contains(option)) continue;
    if (!takes(resolved.learner.traits)) {
      return Error(reason::kInvalidParameter,
                   "the column option {} has no effect on {}; leave it out, or choose from {}",
                   Quote(option), resolved.spec.learner(), QuoteAll(LearnersThat(takes)));
    }
    for (const auto& [step, options] : resolved.steps) {
      if (!step->mixes_columns) continue;
      return Error(reason::kInvalidParameter,
                   "the column option {} does not reach the learner through the step {}, which "
                   "mixes the columns; leave out one of them",
                   Quote(option), step->name);
    }
  }
  return absl::OkStatus();
}

// A column that is no feature takes only the options that say how to read it, if it is read.
absl::Status CheckOptionsOfOther(const std::string& name, std::string_view role, bool is_time,
                                 const ParamMap& own) {
  const bool is_read = is_time || role == ColumnRoles::kTarget || role == ColumnRoles::kExposure;
  for (const auto& [option, value] : own) {
    const bool is_of_format =
        option == "type" || option == "missing" || option == "unit" || option == "decimal_mark";
    if (is_of_format ? is_read : is_time && option == "date_order") continue;
    return Error(reason::kInvalidParameter,
                 "the column {} is {}, so its option {} has no effect; leave it out{}", Quote(name),
                 role.empty() ? "not among the features" : role, Quote(option),
                 role == ColumnRoles::kTime || role.empty()
                     ? ", or list the column in `spec.features`"
                     : "");
  }
  return absl::OkStatus();
}

absl::Status ResolveColumns(std::span<const Field> columns, const ColumnRoles& roles,
                            Preprocessing preprocessing, ResolvedSpec& resolved) {
  v1::Spec& spec = resolved.spec;
  ParamMap wildcard;
  std::vector<ParamMap> own(columns.size());
  for (v1::ColumnOptions& column : *spec.mutable_columns()) {
    ParamMap* options = &wildcard;
    if (column.name() != "*") {
      FITD_ASSIGN_OR_RETURN(const size_t position, roles.Find(*column.mutable_name()));
      options = &own[position];
    }
    FITD_ASSIGN_OR_RETURN(const ParamMap given, ToParams(column.options()));
    FITD_RETURN_IF_ERROR(CheckLearnerOptions(given, resolved));
    for (const auto& [name, value] : given) options->insert_or_assign(name, value);
  }
  FITD_RETURN_IF_ERROR(CheckWildcardOptions(wildcard));

  const bool checks_effects = preprocessing == Preprocessing::kFitted;
  OptionEffects effects(resolved, wildcard);
  for (size_t i = 0; i < columns.size(); ++i) {
    const bool is_time = columns[i].name == spec.splitting().time_column();
    if (is_time) {
      FITD_ASSIGN_OR_RETURN(const ResolvedColumn time, ResolveColumn(columns[i], own[i], {}));
      resolved.time = time.field;
    }
    if (roles[i] == ColumnRoles::kExposure) {
      ParamMap options = own[i];
      options["type"] = "number";
      FITD_ASSIGN_OR_RETURN(resolved.inputs.emplace_back(), ResolveColumn(columns[i], options, {}));
      resolved.inputs.back().is_exposure = true;
    }
    const bool is_listed = roles[i] == ColumnRoles::kFeature;
    if (is_listed || (roles[i].empty() && spec.features().empty())) {
      FITD_ASSIGN_OR_RETURN(resolved.inputs.emplace_back(),
                            ResolveColumn(columns[i], own[i], wildcard));
      if (checks_effects) FITD_RETURN_IF_ERROR(effects.Settle(resolved.inputs.back(), own[i]));
      if (is_listed || !own[i].empty()) resolved.named.insert(columns[i].name);
    } else if (checks_effects) {
      FITD_RETURN_IF_ERROR(CheckOptionsOfOther(columns[i].name, roles[i], is_time, own[i]));
    }
  }
  for (std::string& name : *spec.mutable_targets()) {
    FITD_ASSIGN_OR_RETURN(const size_t position, roles.Find(name));
    FITD_ASSIGN_OR_RETURN(const ResolvedColumn target,
                          ResolveColumn(columns[position], own[position], {}));
    // Dates are no classes or amounts, unless they were written as numbers.
    const Field& read = target.field;
    if (read.type == ColumnType::kNumber) {
      resolved.targets.push_back(read);
    } else {
      const bool has_digits =
          read.type == ColumnType::kDatetime && read.format.notation != Notation::kPlain;
      resolved.targets.push_back({read.name,
                                  has_digits ? ColumnType::kNumber : ColumnType::kCategory,
                                  {.missing = read.format.missing}});
    }
  }
  return checks_effects ? effects.CheckWildcard() : absl::OkStatus();
}

// Refuses preprocessing that needs every row's target, unless the learner has those.
absl::Status CheckUsesOfTargets(const ResolvedSpec& resolved) {
  const LearnerTraits& traits = resolved.learner.traits;
  if (DefinitionOf(traits.tasks.front()).traits.is_supervised && !traits.unlabelled_rows)
    return absl::OkStatus();
  const auto refuse = [&](std::string_view what) {
    return Error(reason::kInvalidParameter,
                 "{} learns from every row's target, so it does not go with {}", what,
                 resolved.spec.learner());
  };
  for (const ResolvedColumn& input : resolved.inputs) {
    if (input.field.type == ColumnType::kCategory && input.options.Choice("encode") == "target")
      return refuse("encode=target");
    for (const char* option : {"crosses", "char_ngrams"}) {
      if (input.options.values().contains(option) && input.options.IsSet(option) &&
          input.options.Boolean(option))
        return refuse(fmt::format("{}=true", option));
    }
  }
  for (const auto& [step, options] : resolved.steps) {
    if (step->uses_targets) return refuse("the step " + step->name);
  }
  return absl::OkStatus();
}

// Refuses any other path by which a constrained column could move the prediction.
absl::Status CheckMonotonicColumns(const ResolvedSpec& resolved) {
  const auto constrained = std::ranges::find_if(resolved.inputs, &ResolvedColumn::direction);
  if (constrained == resolved.inputs.end()) return absl::OkStatus();
  const auto refuse = [&](std::string_view what) {
    return Error(reason::kInvalidParameter,
                 "the option monotonic of the column {} cannot hold with {}; leave out one of them",
                 Quote(constrained->field.name), what);
  };
  if (!resolved.steps.empty()) return refuse("the step " + resolved.steps[0].first->name);
  for (const ResolvedColumn& input : resolved.inputs) {
    if (input.field.type == ColumnType::kNumber && input.options.Choice("impute") == "regression")
      return refuse("impute=regression");
  }
  return absl::OkStatus();
}

}  // namespace

FeatureNeeds ResolvedSpec::needs() const {
  FeatureNeeds needs = learner.learner->needs();
  for (auto step = steps.rbegin(); step != steps.rend(); ++step)
    needs = step->first->needs.value_or(needs);
  return needs;
}

absl::StatusOr<ResolvedSpec> ResolveSpec(const v1::Spec& spec, std::span<const Field> columns,
                                         Preprocessing preprocessing) {
  ResolvedSpec resolved{spec};
  ColumnRoles roles(columns);
  FITD_RETURN_IF_ERROR(ResolveLearner(resolved));
  FITD_RETURN_IF_ERROR(AssignRoles(resolved, roles));
  FITD_RETURN_IF_ERROR(ResolveSteps(resolved));
  FITD_RETURN_IF_ERROR(ResolveColumns(columns, roles, preprocessing, resolved));
  FITD_RETURN_IF_ERROR(CheckUsesOfTargets(resolved));
  FITD_RETURN_IF_ERROR(CheckMonotonicColumns(resolved));
  FITD_RETURN_IF_ERROR(CheckSplitting(spec.splitting()));
  if (!v1::TargetTransform_IsValid(spec.target_transform())) {
    return Error(reason::kInvalidRequest, "there is no target transform {}",
                 static_cast<int>(spec.target_transform()));
  }
  if (!v1::Task_IsValid(spec.task())) {
    return Error(reason::kInvalidRequest, "there is no task {}", static_cast<int>(spec.task()));
  }
  return resolved;
}

absl::Status CheckTask(const ResolvedSpec& resolved, Task task) {
  const bool several = resolved.targets.size() > 1;
  if (several && !DefinitionOf(task).traits.has_numeric_targets) {
    return Error(reason::kInvalidRequest, "{} takes one target, not {}; train a model for each",
                 NameOf(task), resolved.targets.size());
  }
  const auto is_able = [&](const LearnerTraits& traits) {
    return traits.Does(task) && (!several || traits.several_targets);
  };
  if (is_able(resolved.learner.traits)) return absl::OkStatus();
  return Error(reason::kInvalidRequest, "{}{} does not do {}{}; choose from {}",
               is_able(resolved.learner.spec->traits) ? "the base of " : "",
               resolved.spec.learner(), NameOf(task), several ? " on several targets" : "",
               QuoteAll(LearnersThat(is_able)));
}

}  // namespace fitd
