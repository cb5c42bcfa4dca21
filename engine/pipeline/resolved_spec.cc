#include "engine/pipeline/resolved_spec.h"

#include <algorithm>
#include <map>

#include "engine/base/wording.h"
#include "engine/learners/all_learners.h"
#include "engine/pipeline/auto_spec.h"
#include "engine/pipeline/messages.h"
#include "engine/pipeline/split_columns.h"
#include "engine/pipeline/transition_log.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr char kDefaultLearner[] = "gradient_boosting";
constexpr std::string_view kTarget = "a target";
constexpr std::string_view kFeature = "a feature";
constexpr std::string_view kTime = "the time column";
constexpr std::string_view kIgnored = "ignored";

// What each column is for. No column has two roles.
class Roles {
 public:
  explicit Roles(std::span<const Field> columns) : roles_(columns.size()) {
    for (const Field& column : columns) {
      positions_.emplace(column.name, names_.size());
      names_.push_back(column.name);
    }
  }

  // Also gives `name` the table's spelling.
  absl::StatusOr<size_t> Find(std::string& name) const {
    if (const auto exact = positions_.find(name); exact != positions_.end()) return exact->second;
    FITD_ASSIGN_OR_RETURN(const size_t position, FindColumn(names_, name));
    name = names_[position];
    return position;
  }

  absl::Status Assign(std::string& name, std::string_view role) {
    FITD_ASSIGN_OR_RETURN(const size_t position, Find(name));
    const std::string_view earlier = roles_[position];
    // A column with another role is left out of the features anyway.
    if (role == kIgnored && !earlier.empty() && earlier != kTarget && earlier != kFeature) {
      return absl::OkStatus();
    }
    if (earlier == role) {
      return Error(reason::kInvalidRequest, "the column {} is named twice as {}", Quote(name),
                   role);
    }
    if (!earlier.empty()) {
      return Error(reason::kInvalidRequest, "the column {} cannot be both {} and {}", Quote(name),
                   earlier, role);
    }
    roles_[position] = role;
    return absl::OkStatus();
  }

  std::string_view operator[](size_t position) const { return roles_[position]; }
  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
  std::map<std::string, size_t> positions_;
  std::vector<std::string_view> roles_;
};

absl::Status AssignLogRoles(LogLayout layout, Roles& roles) {
  FITD_RETURN_IF_ERROR(
      InContext("the parameter reward", roles.Assign(layout.reward, "the reward")));
  if (!layout.terminal.empty()) {
    FITD_RETURN_IF_ERROR(
        InContext("the parameter terminal", roles.Assign(layout.terminal, "the terminal column")));
  }
  for (size_t position = 0; position < roles.names().size(); ++position) {
    std::string name = roles.names()[position];
    if (!roles[position].empty() ||
        !FoldSpelling(name).starts_with(FoldSpelling(layout.next_prefix)))
      continue;
    FITD_RETURN_IF_ERROR(roles.Assign(name, "part of the next state"));
  }
  return absl::OkStatus();
}

absl::Status AssignRoles(ResolvedSpec& resolved, Roles& roles) {
  v1::Spec& spec = resolved.spec;
  const Task task = resolved.learner.traits.tasks.front();
  if (spec.targets().empty() && !IsUnlabelled(task)) {
    return Error(reason::kInvalidRequest, "name the column {} with --target; {}",
                 task == Task::kPolicy ? "of the actions" : "to predict",
                 Suggest("", roles.names()));
  }
  for (std::string& name : *spec.mutable_targets()) {
    FITD_RETURN_IF_ERROR(roles.Assign(name, kTarget));
  }
  if (!spec.weight_column().empty()) {
    FITD_RETURN_IF_ERROR(roles.Assign(*spec.mutable_weight_column(), "the weight column"));
  }
  if (!spec.splitting().fold_column().empty()) {
    FITD_RETURN_IF_ERROR(
        roles.Assign(*spec.mutable_splitting()->mutable_fold_column(), "the fold column"));
  }
  if (!spec.splitting().group_column().empty()) {
    FITD_RETURN_IF_ERROR(
        roles.Assign(*spec.mutable_splitting()->mutable_group_column(), "the group column"));
  }
  for (std::string& name : *spec.mutable_features()) {
    FITD_RETURN_IF_ERROR(roles.Assign(name, kFeature));
  }
  if (!spec.splitting().time_column().empty()) {
    std::string& name = *spec.mutable_splitting()->mutable_time_column();
    FITD_ASSIGN_OR_RETURN(const size_t position, roles.Find(name));
    if (roles[position] != kFeature) FITD_RETURN_IF_ERROR(roles.Assign(name, kTime));
  }
  for (std::string& name : *spec.mutable_ignored_columns()) {
    FITD_RETURN_IF_ERROR(roles.Assign(name, kIgnored));
  }
  return task == Task::kPolicy ? AssignLogRoles(LogLayoutOf(resolved.learner.params), roles)
                               : absl::OkStatus();
}

absl::Status ResolveLearner(ResolvedSpec& resolved) {
  v1::Spec& spec = resolved.spec;
  if (spec.learner().empty()) spec.set_learner(kDefaultLearner);
  FITD_ASSIGN_OR_RETURN(const ParamMap given, ToParams(spec.params()));
  if (spec.learner() == kAutoLearner) {
    const LearnerSpec& search = AutoSpec();
    FITD_ASSIGN_OR_RETURN(const Params params,
                          Params::Resolve(search.params, given, "parameter", search.name));
    resolved.learner = {&search, search.traits, params.values()};
  } else {
    FITD_ASSIGN_OR_RETURN(resolved.learner, CreateLearner(spec.learner(), given));
  }
  if (!spec.weight_column().empty() && !resolved.learner.traits.row_weights) {
    return Error(reason::kInvalidRequest, "{} takes no row weights; leave out --weight-column",
                 spec.learner());
  }
  return absl::OkStatus();
}

absl::Status ResolveSteps(ResolvedSpec& resolved) {
  for (const v1::Step& step : resolved.spec.steps()) {
    FITD_ASSIGN_OR_RETURN(const StepSpec* spec, FindStep(step.name()));
    for (const auto& earlier : resolved.steps) {
      if (earlier.first != spec) continue;
      return Error(reason::kInvalidRequest, "the step {} stands twice", spec->name);
    }
    FITD_ASSIGN_OR_RETURN(const ParamMap given, ToParams(step.options()));
    FITD_ASSIGN_OR_RETURN(
        Params options, Params::Resolve(spec->options, given, "option", "the step " + spec->name));
    resolved.steps.emplace_back(spec, std::move(options));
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

// Refuses an option that the learner would pass over.
absl::Status CheckLearnerOptions(const ParamMap& given, const ConfiguredLearner& learner) {
  for (const char* option : kLearnerOptions) {
    const auto takes = [&](const LearnerTraits& traits) {
      return std::count(traits.column_options.begin(), traits.column_options.end(), option) > 0;
    };
    if (!given.contains(option) || takes(learner.traits)) continue;
    return Error(reason::kInvalidParameter,
                 "the column option {} means nothing to {}; it is for {}", Quote(option),
                 learner.spec->name, QuoteAll(LearnersThat(takes)));
  }
  return absl::OkStatus();
}

absl::Status ResolveColumns(std::span<const Field> columns, const Roles& roles,
                            ResolvedSpec& resolved) {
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
    FITD_RETURN_IF_ERROR(CheckLearnerOptions(given, resolved.learner));
    for (const auto& [name, value] : given) options->insert_or_assign(name, value);
  }
  FITD_RETURN_IF_ERROR(CheckWildcardOptions(wildcard));

  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].name == spec.splitting().time_column()) {
      FITD_ASSIGN_OR_RETURN(const ResolvedColumn time, ResolveColumn(columns[i], own[i], {}));
      resolved.time = time.field;
      if (roles[i] == kTime) continue;
    }
    if (roles[i] == kFeature || (roles[i].empty() && spec.features().empty())) {
      FITD_ASSIGN_OR_RETURN(resolved.inputs.emplace_back(),
                            ResolveColumn(columns[i], own[i], wildcard));
      if (roles[i] == kFeature || !own[i].empty()) resolved.named.insert(columns[i].name);
    } else if (own[i].size() > (roles[i] == kTarget ? own[i].count("type") : 0)) {
      return Error(reason::kInvalidParameter, "the column {} is {}, so it takes {}",
                   Quote(columns[i].name), roles[i].empty() ? "not among the features" : roles[i],
                   roles[i] == kTarget ? "only the option \"type\"" : "no options");
    }
  }
  for (std::string& name : *spec.mutable_targets()) {
    FITD_ASSIGN_OR_RETURN(const size_t position, roles.Find(name));
    FITD_ASSIGN_OR_RETURN(const ResolvedColumn target,
                          ResolveColumn(columns[position], own[position], {}));
    resolved.targets.push_back({target.field.name, target.field.type == ColumnType::kNumber
                                                       ? ColumnType::kNumber
                                                       : ColumnType::kCategory});
  }
  return absl::OkStatus();
}

// Refuses preprocessing that needs every row's target, unless the learner has those.
absl::Status CheckUsesOfTargets(const ResolvedSpec& resolved) {
  const LearnerTraits& traits = resolved.learner.traits;
  if (IsSupervised(traits.tasks.front()) && !traits.unlabelled_rows) return absl::OkStatus();
  const auto refuse = [&](std::string_view what) {
    return Error(reason::kInvalidParameter,
                 "{} learns from every row's target, so it does not go with {}", what,
                 resolved.spec.learner());
  };
  for (const ResolvedColumn& input : resolved.inputs) {
    if (input.field.type == ColumnType::kCategory && input.options.Choice("encode") == "target")
      return refuse("encode=target");
  }
  for (const auto& [step, options] : resolved.steps) {
    if (step->uses_targets) return refuse("the step " + step->name);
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

absl::StatusOr<ResolvedSpec> ResolveSpec(const v1::Spec& spec, std::span<const Field> columns) {
  ResolvedSpec resolved{spec};
  Roles roles(columns);
  FITD_RETURN_IF_ERROR(ResolveLearner(resolved));
  FITD_RETURN_IF_ERROR(AssignRoles(resolved, roles));
  FITD_RETURN_IF_ERROR(ResolveColumns(columns, roles, resolved));
  FITD_RETURN_IF_ERROR(ResolveSteps(resolved));
  FITD_RETURN_IF_ERROR(CheckUsesOfTargets(resolved));
  FITD_RETURN_IF_ERROR(CheckSplitting(spec.splitting()));
  if (!v1::Task_IsValid(spec.task())) {
    return Error(reason::kInvalidRequest, "there is no task {}", static_cast<int>(spec.task()));
  }
  return resolved;
}

absl::Status CheckTask(const ResolvedSpec& resolved, Task task) {
  const bool several = resolved.targets.size() > 1;
  if (several && task != Task::kRegression) {
    return Error(reason::kInvalidRequest, "{} takes one target, not {}; train a model for each",
                 NameOf(task), resolved.targets.size());
  }
  const auto is_able = [&](const LearnerTraits& traits) {
    return traits.Does(task) && (!several || traits.several_targets);
  };
  if (is_able(resolved.learner.traits)) return absl::OkStatus();
  const LearnerSpec& learner = *resolved.learner.spec;
  return Error(reason::kInvalidRequest, "{}{} does not do {}{}; choose from {}",
               is_able(learner.traits) ? "the base of " : "", learner.name, NameOf(task),
               several ? " on several targets" : "", QuoteAll(LearnersThat(is_able)));
}

}  // namespace fitd
