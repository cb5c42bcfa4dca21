#include "engine/pipeline/resolved_spec.h"

#include <algorithm>
#include <map>

#include "engine/base/wording.h"
#include "engine/learners/all_learners.h"
#include "engine/pipeline/messages.h"

namespace fitd {
namespace {

constexpr char kDefaultLearner[] = "gradient_boosting";
constexpr std::string_view kTarget = "a target";
constexpr std::string_view kFeature = "a feature";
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

absl::Status AssignRoles(v1::Spec& spec, Roles& roles) {
  if (spec.targets().empty()) {
    return Error(reason::kInvalidRequest, "name the column to predict with --target; {}",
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
  for (std::string& name : *spec.mutable_features()) {
    FITD_RETURN_IF_ERROR(roles.Assign(name, kFeature));
  }
  for (std::string& name : *spec.mutable_ignored_columns()) {
    FITD_RETURN_IF_ERROR(roles.Assign(name, kIgnored));
  }
  return absl::OkStatus();
}

absl::Status ResolveLearner(ResolvedSpec& resolved) {
  v1::Spec& spec = resolved.spec;
  if (spec.learner().empty()) spec.set_learner(kDefaultLearner);
  FITD_ASSIGN_OR_RETURN(resolved.learner_spec, FindLearner(spec.learner()));
  FITD_ASSIGN_OR_RETURN(const ParamMap given, ToParams(spec.params()));
  FITD_ASSIGN_OR_RETURN(resolved.params, Params::Resolve(resolved.learner_spec->params, given,
                                                         "parameter", spec.learner()));
  FITD_ASSIGN_OR_RETURN(resolved.learner, resolved.learner_spec->create(resolved.params));
  if (!spec.weight_column().empty() && !resolved.learner_spec->traits.row_weights) {
    return Error(reason::kInvalidRequest, "{} takes no row weights; leave out --weight-column",
                 spec.learner());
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
    for (const auto& [name, value] : given) options->insert_or_assign(name, value);
  }
  FITD_RETURN_IF_ERROR(CheckWildcardOptions(wildcard));

  for (size_t i = 0; i < columns.size(); ++i) {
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
    resolved.targets.push_back(target.field);
  }
  return absl::OkStatus();
}

absl::Status CheckSplitting(const v1::Splitting& splitting) {
  if (splitting.has_folds() && !splitting.fold_column().empty()) {
    return Error(reason::kInvalidRequest, "give either --folds or --fold-column, not both");
  }
  if (splitting.has_folds() && splitting.folds() < 2) {
    return Error(reason::kInvalidRequest, "there must be at least 2 folds, not {}",
                 splitting.folds());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ResolvedSpec> ResolveSpec(const v1::Spec& spec, std::span<const Field> columns) {
  ResolvedSpec resolved{spec};
  Roles roles(columns);
  FITD_RETURN_IF_ERROR(AssignRoles(resolved.spec, roles));
  FITD_RETURN_IF_ERROR(ResolveLearner(resolved));
  FITD_RETURN_IF_ERROR(ResolveColumns(columns, roles, resolved));
  FITD_RETURN_IF_ERROR(CheckSplitting(spec.splitting()));
  if (!v1::Task_IsValid(spec.task())) {
    return Error(reason::kInvalidRequest, "there is no task {}", static_cast<int>(spec.task()));
  }
  return resolved;
}

absl::Status CheckTask(const ResolvedSpec& resolved, Task task) {
  const LearnerSpec& learner = *resolved.learner_spec;
  const bool several = resolved.targets.size() > 1;
  if (several && task == Task::kClassification) {
    return Error(reason::kInvalidRequest,
                 "classification takes one target, not {}; train a model for each",
                 resolved.targets.size());
  }
  const auto is_able = [&](const LearnerSpec& spec) {
    const std::vector<Task>& tasks = spec.traits.tasks;
    return std::count(tasks.begin(), tasks.end(), task) > 0 &&
           (!several || spec.traits.several_targets);
  };
  if (is_able(learner)) return absl::OkStatus();
  std::vector<std::string> able;
  for (const LearnerSpec& other : AllLearners()) {
    if (is_able(other)) able.push_back(other.name);
  }
  return Error(reason::kInvalidRequest, "{} does not do {}{}; choose from {}", learner.name,
               task == Task::kClassification ? "classification" : "regression",
               several ? " on several targets" : "", QuoteAll(able));
}

}  // namespace fitd
