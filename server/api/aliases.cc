#include "server/api/handlers.h"
#include "server/scoring.h"

namespace fitd::api {
namespace {

// A gate holds both versions' losses for every row. Rows inside a request are few enough.
absl::Status ReserveForGate(Call& call, const v1::SetAliasRequest& request) {
  const auto dataset = call.registry().datasets.Get(request.if_better_on().dataset());
  const absl::StatusOr<ModelHandle> model = Resolve(call, request.model());
  // The gate says what is missing.
  if (!dataset.ok() || !model.ok()) return absl::OkStatus();
  return call.Reserve(dataset->rows() * Evaluator::BytesPerRow((*model)->pipeline));
}

absl::StatusOr<v1::AliasChange> SetIfBetterLive(ApiCall& call, v1::SetAliasRequest request) {
  FITD_RETURN_IF_ERROR(PrepareToJoin(call, request.model()));
  FITD_ASSIGN_OR_RETURN(const v1::Comparison found, call.InTurn([&] {
    return call.backend().logs.PassLiveGate(request, call.deadline());
  }));
  // The outcomes have shown nothing about any other two versions.
  FITD_ASSIGN_OR_RETURN(const Reference present, Reference::Parse(found.present()));
  if (request.has_if_version() && request.if_version() != present.version) {
    return Error(reason::kAliasMoved, "the alias points at version {}, where {} was expected",
                 present.version, request.if_version());
  }
  request.set_model(found.candidate());
  request.set_if_version(present.version);
  return call.registry().aliases.Set(request, call.actor(), call.deadline(), &found);
}

// Names the change in the call's line of the log.
absl::StatusOr<v1::AliasChange> Noted(Call& call, absl::StatusOr<v1::AliasChange> change,
                                      bool dry_run = false) {
  if (change.ok() && dry_run) call.set_result("dry run");
  if (!change.ok() || dry_run) return change;
  call.set_result(fmt::format("{}@{}: {} to {}{}", change->model(), change->alias(),
                              change->previous_version(), change->version(),
                              change->action() == v1::ALIAS_ACTION_START_EXPERIMENT
                                  ? fmt::format(", trying {}", change->experiment().version())
                                  : ""));
  if (change->version() == 0) return change;
  const auto version =
      FindVersion(*call.registry().store.catalog, VersionName(change->model(), change->version()));
  if (version.ok()) call.set_model_id(ModelIdOf(version->blob));
  return change;
}

}  // namespace

absl::Status SetAlias(ApiCall& call, const v1::SetAliasRequest& request,
                      v1::SetAliasResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  FITD_RETURN_IF_ERROR(call.Authorize(request.if_better_on()));
  if (request.if_better_live())
    return Put(Noted(call, SetIfBetterLive(call, request), request.dry_run()),
               response.mutable_change());
  const auto set = [&] {
    return call.registry().aliases.Set(request, call.actor(), call.deadline());
  };
  if (!request.has_if_better_on())
    return Put(Noted(call, set(), request.dry_run()), response.mutable_change());
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  if (!request.if_better_on().dataset().empty())
    FITD_RETURN_IF_ERROR(ReserveForGate(call, request));
  return Put(Noted(call, call.InTurn(set), request.dry_run()), response.mutable_change());
}

absl::Status RollbackAlias(ApiCall& call, const v1::RollbackAliasRequest& request,
                           v1::RollbackAliasResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(
      Noted(call, call.registry().aliases.Rollback(request, call.actor()), request.dry_run()),
      response.mutable_change());
}

absl::Status DeleteAlias(ApiCall& call, const v1::DeleteAliasRequest& request,
                         v1::DeleteAliasResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(Noted(call, call.registry().aliases.Delete(request, call.actor())),
             response.mutable_change());
}

absl::Status ListAliasHistory(ApiCall& call, const v1::ListAliasHistoryRequest& request,
                              v1::ListAliasHistoryResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(call.registry().aliases.History(request), &response);
}

absl::Status GetExperiment(ApiCall& call, const v1::GetExperimentRequest& request,
                           v1::GetExperimentResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(call.backend().traffic.Experiment(request.model()), response.mutable_report());
}

}  // namespace fitd::api
