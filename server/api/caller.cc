#include "server/api/handlers.h"

namespace fitd::api {

absl::Status GetCaller(ApiCall& call, const v1::GetCallerRequest& /*request*/,
                       v1::GetCallerResponse& response) {
  response.set_actor(call.actor());
  response.set_role(std::string(NameOf(call.role())));
  response.set_prefix(call.prefix());
  for (const OperationRule& rule : kOperationRules) {
    if (rule.role <= call.role()) response.add_operations(std::string(rule.name));
  }
  response.set_server_version(FITD_VERSION);
  return absl::OkStatus();
}

}  // namespace fitd::api
