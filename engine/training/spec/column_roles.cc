#include "engine/training/spec/column_roles.h"

#include "engine/base/wording.h"
#include "engine/table/spelling.h"
#include "engine/training/transition_log.h"

namespace fitd {
namespace {

absl::Status AssignLogRoles(LogLayout layout, ColumnRoles& roles) {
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

}  // namespace

ColumnRoles::ColumnRoles(std::span<const Field> columns) : roles_(columns.size()) {
  for (const Field& column : columns) {
    positions_.emplace(column.name, names_.size());
    names_.push_back(column.name);
  }
}

absl::StatusOr<size_t> ColumnRoles::Find(std::string& name) const {
  if (const auto exact = positions_.find(name); exact != positions_.end()) return exact->second;
  FITD_ASSIGN_OR_RETURN(const size_t position, FindColumn(names_, name));
  name = names_[position];
  return position;
}

absl::Status ColumnRoles::Assign(std::string& name, std::string_view role) {
  FITD_ASSIGN_OR_RETURN(const size_t position, Find(name));
  const std::string_view earlier = roles_[position];
  // A column with another role is left out of the features anyway.
  if (role == kIgnored && !earlier.empty() && earlier != kTarget && earlier != kFeature) {
    return absl::OkStatus();
  }
  if (earlier == role) {
    return Error(reason::kInvalidRequest, "the column {} is named twice as {}", Quote(name), role);
  }
  if (!earlier.empty()) {
    return Error(reason::kInvalidRequest, "the column {} cannot be both {} and {}", Quote(name),
                 earlier, role);
  }
  roles_[position] = role;
  return absl::OkStatus();
}

absl::Status AssignRoles(ResolvedSpec& resolved, ColumnRoles& roles) {
  v1::Spec& spec = resolved.spec;
  const TaskTraits& task = DefinitionOf(resolved.learner.traits.tasks.front()).traits;
  if (spec.targets().empty() && task.needs_target) {
    return Error(reason::kInvalidRequest, "name {} with `spec.targets`; {}", task.target_column,
                 Suggest("", roles.names()));
  }
  for (std::string& name : *spec.mutable_targets()) {
    FITD_RETURN_IF_ERROR(roles.Assign(name, ColumnRoles::kTarget));
  }
  if (!spec.weight_column().empty()) {
    FITD_RETURN_IF_ERROR(roles.Assign(*spec.mutable_weight_column(), "the weight column"));
  }
  if (!spec.exposure_column().empty()) {
    FITD_RETURN_IF_ERROR(roles.Assign(*spec.mutable_exposure_column(), ColumnRoles::kExposure));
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
    FITD_RETURN_IF_ERROR(roles.Assign(name, ColumnRoles::kFeature));
  }
  for (std::string& name : *spec.mutable_ignored_columns()) {
    FITD_RETURN_IF_ERROR(roles.Assign(name, ColumnRoles::kIgnored));
  }
  if (!spec.splitting().time_column().empty()) {
    std::string& name = *spec.mutable_splitting()->mutable_time_column();
    FITD_ASSIGN_OR_RETURN(const size_t position, roles.Find(name));
    // A date's hour or weekday often says much about a target. Without a target, it would only set
    // every later row apart from the training rows.
    const bool stays_feature = roles[position].empty() && task.is_supervised;
    if (!stays_feature && roles[position] != ColumnRoles::kFeature &&
        roles[position] != ColumnRoles::kIgnored) {
      FITD_RETURN_IF_ERROR(roles.Assign(name, ColumnRoles::kTime));
    }
  }
  return task.reads_transitions ? AssignLogRoles(LogLayoutOf(resolved.learner.params), roles)
                                : absl::OkStatus();
}

}  // namespace fitd
