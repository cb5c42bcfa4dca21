// Changes of aliases, apart from how their messages travel.
#pragma once

#include "server/call.h"

namespace fitd {

// Names the change in the call's line of the log.
inline absl::StatusOr<v1::AliasChange> Noted(Call& call, absl::StatusOr<v1::AliasChange> change) {
  if (!change.ok()) return change;
  call.set_result(fmt::format("{}@{}: {} to {}{}", change->model(), change->alias(),
                              change->previous_version(), change->version(),
                              change->action() == v1::ALIAS_ACTION_START_EXPERIMENT
                                  ? fmt::format(", trying {}", change->experiment().version())
                                  : ""));
  return change;
}

inline absl::StatusOr<v1::AliasChange> SetAlias(Call& call, const v1::SetAliasRequest& request) {
  FITD_RETURN_IF_ERROR(call.Reach(request.model()));
  FITD_RETURN_IF_ERROR(call.Reach(request.if_better_on()));
  return Noted(call, call.registry().aliases.Set(request, call.actor(), call.deadline()));
}

}  // namespace fitd
