// The calls of RegistryService.
#include <absl/time/clock.h>

#include "client/backup_folder.h"
#include "client/calls.h"
#include "fitd/client.h"

namespace fitd::client {
namespace {

// A change of an alias is never repeated: a second rollback would go further back, and a second
// move could undo somebody else's.
template <typename Response, typename Request>
absl::StatusOr<v1::AliasChange> ChangeAlias(const Connection& connection, const Options& options,
                                            Request request, std::optional<int> if_version) {
  if (if_version) request.set_if_version(*if_version);
  return CallFor(&Response::mutable_change, connection, options, Repeat::kNever, request);
}

}  // namespace

absl::StatusOr<v1::ModelVersion> Client::GetVersion(const std::string& model) const {
  return CallFor(&v1::GetVersionResponse::mutable_model_version, *connection_, options_,
                 Repeat::kSafe, RequestFor<v1::GetVersionRequest>(model));
}

absl::StatusOr<std::vector<v1::ModelVersion>> Client::ListVersions(const std::string& model) const {
  return FindVersions(RequestFor<v1::ListVersionsRequest>(model));
}

absl::StatusOr<std::vector<v1::ModelVersion>> Client::FindVersions(
    v1::ListVersionsRequest request) const {
  return ListAll(&v1::ListVersionsResponse::mutable_model_versions, *connection_, options_,
                 std::move(request));
}

absl::StatusOr<std::vector<v1::ModelOverview>> Client::ListModels(const std::string& name) const {
  return ListAll(&v1::ListModelsResponse::mutable_models, *connection_, options_,
                 RequestFor<v1::ListModelsRequest>(name));
}

absl::StatusOr<v1::GetCallerResponse> Client::GetCaller() const {
  return CallFor<v1::GetCallerResponse>(*connection_, options_, Repeat::kSafe,
                                        v1::GetCallerRequest());
}

absl::StatusOr<v1::ModelVersion> Client::TagVersion(const v1::TagVersionRequest& request) const {
  return CallFor(&v1::TagVersionResponse::mutable_model_version, *connection_, options_,
                 Repeat::kSafe, request);
}

absl::StatusOr<v1::CompareVersionsResponse> Client::CompareVersions(
    const std::vector<std::string>& models) const {
  v1::CompareVersionsRequest request;
  request.mutable_models()->Assign(models.begin(), models.end());
  return CallFor<v1::CompareVersionsResponse>(*connection_, options_, Repeat::kSafe, request);
}

absl::StatusOr<v1::Pruning> Client::PruneVersions(const std::string& name,
                                                  const PruneOptions& options) const {
  auto request = RequestFor<v1::PruneVersionsRequest>(name);
  request.set_keep(options.keep);
  request.set_dry_run(options.dry_run);
  return CallFor(&v1::PruneVersionsResponse::mutable_pruning, *connection_, options_,
                 options.dry_run ? Repeat::kSafe : Repeat::kNever, request);
}

absl::StatusOr<std::vector<int>> Client::DeleteVersions(const std::string& model,
                                                        bool all_versions) const {
  auto request = RequestFor<v1::DeleteVersionsRequest>(model);
  request.set_all_versions(all_versions);
  v1::DeleteVersionsResponse response;
  const absl::Status status = Call(*connection_, options_, Repeat::kNever, request, response);
  if (!status.ok()) return status;
  return std::vector<int>(response.versions().begin(), response.versions().end());
}

absl::StatusOr<std::string> Client::ExportVersion(const std::string& model,
                                                  v1::ModelFormat format) const {
  auto request = RequestFor<v1::ExportVersionRequest>(model);
  request.set_format(format);
  Backoff backoff(*connection_, options_.retry_for, absl::Now() + options_.timeout);
  while (true) {
    std::string file;
    v1::ExportVersionResponse response;
    const absl::Status status =
        Exchange(*connection_, options_.timeout, request, OnlyRequest, response, [&] {
          file += response.content();
          return absl::OkStatus();
        });
    // An older server ignores the format.
    if (status.ok() && format == v1::MODEL_FORMAT_ONNX && file.starts_with("\211FITD"))
      return absl::UnimplementedError("this server cannot export to ONNX; upgrade it");
    if (status.ok()) return file;
    if (!backoff.PauseAfter(status)) return status;
  }
}

absl::StatusOr<v1::ModelVersion> Client::ImportVersion(const std::string& model, Source file,
                                                       const std::string& target) const {
  return ImportModel(model, std::move(file), {.target = target});
}

absl::StatusOr<v1::ModelVersion> Client::ImportModel(const std::string& model, Source file,
                                                     const ImportOptions& options) const {
  auto request = RequestFor<v1::ImportVersionRequest>(model);
  request.set_target(options.target);
  request.mutable_labels()->Assign(options.labels.begin(), options.labels.end());
  if (options.missing) request.set_missing(*options.missing);
  request.set_sparse(options.sparse);
  request.set_reference(options.reference);
  if (options.rounds) request.set_rounds(*options.rounds);
  v1::ImportVersionResponse response;
  const absl::Status status = SendFile(*connection_, options_, request, file, response);
  if (!status.ok()) return status;
  return std::move(*response.mutable_model_version());
}

absl::StatusOr<v1::Drift> Client::GetDrift(const std::string& model,
                                           std::optional<int> hours) const {
  auto request = RequestFor<v1::GetDriftRequest>(model);
  if (hours) request.set_hours(*hours);
  return CallFor(&v1::GetDriftResponse::mutable_drift, *connection_, options_, Repeat::kSafe,
                 request);
}

absl::StatusOr<BackupSummary> Client::Backup(const std::string& folder) const {
  BackupFolder backup(folder);
  if (absl::Status status = backup.Open(); !status.ok()) return status;
  AwaitServer(*connection_, options_);
  v1::BackupResponse piece;
  const absl::Status status = Exchange(*connection_, options_.timeout, v1::BackupRequest(),
                                       OnlyRequest, piece, [&] { return backup.Take(piece); });
  return status.ok() ? backup.Finish() : status;
}

absl::StatusOr<v1::AliasChange> Client::SetAlias(const std::string& model, const std::string& alias,
                                                 std::optional<int> if_version) const {
  auto request = RequestFor<v1::SetAliasRequest>(model);
  request.set_alias(alias);
  return ChangeAlias<v1::SetAliasResponse>(*connection_, options_, request, if_version);
}

absl::StatusOr<v1::AliasChange> Client::SetAlias(const v1::SetAliasRequest& request) const {
  return CallFor(&v1::SetAliasResponse::mutable_change, *connection_, options_,
                 request.dry_run() ? Repeat::kSafe : Repeat::kNever, request);
}

absl::StatusOr<v1::ExperimentReport> Client::GetExperiment(const std::string& model) const {
  return CallFor(&v1::GetExperimentResponse::mutable_report, *connection_, options_, Repeat::kSafe,
                 RequestFor<v1::GetExperimentRequest>(model));
}

absl::StatusOr<v1::AliasChange> Client::RollbackAlias(const std::string& model,
                                                      std::optional<int> if_version) const {
  return ChangeAlias<v1::RollbackAliasResponse>(
      *connection_, options_, RequestFor<v1::RollbackAliasRequest>(model), if_version);
}

absl::StatusOr<v1::AliasChange> Client::RollbackAlias(
    const v1::RollbackAliasRequest& request) const {
  return CallFor(&v1::RollbackAliasResponse::mutable_change, *connection_, options_,
                 request.dry_run() ? Repeat::kSafe : Repeat::kNever, request);
}

absl::StatusOr<v1::AliasChange> Client::DeleteAlias(const std::string& model,
                                                    std::optional<int> if_version) const {
  return ChangeAlias<v1::DeleteAliasResponse>(
      *connection_, options_, RequestFor<v1::DeleteAliasRequest>(model), if_version);
}

absl::StatusOr<std::vector<v1::AliasChange>> Client::ListAliasHistory(
    const std::string& model) const {
  return ListAll(&v1::ListAliasHistoryResponse::mutable_changes, *connection_, options_,
                 RequestFor<v1::ListAliasHistoryRequest>(model));
}

}  // namespace fitd::client
