#include "engine/wire/messages.h"
#include "server/api/handlers.h"

namespace fitd::api {

absl::Status UploadDataset(ApiCall& call, v1::UploadDatasetRequest& request,
                           v1::UploadDatasetResponse& response) {
  const std::string name = request.name();
  const v1::ReadOptions options = request.chunk().options();
  const bool replace = request.replace();
  // Refused now, and not after gigabytes.
  if (!name.empty()) {
    FITD_RETURN_IF_ERROR(call.Authorize(name));
    FITD_RETURN_IF_ERROR(CheckName(name, "dataset"));
  }
  FITD_RETURN_IF_ERROR(ToReadOptions(options).status());

  FITD_ASSIGN_OR_RETURN(TempBlob temp_blob, call.registry().store.blobs->NewTempBlob());
  FITD_RETURN_IF_ERROR(call.ReadChunks(request, [&](const v1::UploadDatasetRequest& piece) {
    return call.AppendUpload(temp_blob, piece.chunk().content(),
                             call.backend().options.max_upload_mb);
  }));
  const auto add = [&] {
    return call.registry().datasets.Add(name, std::move(temp_blob), options, replace,
                                        call.deadline());
  };
  return Put(call.InTurn(add), response.mutable_dataset());
}

absl::Status GetDataset(ApiCall& call, const v1::GetDatasetRequest& request,
                        v1::GetDatasetResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.name()));
  return Put(call.registry().datasets.Get(request.name()), response.mutable_dataset());
}

absl::Status ListDatasets(ApiCall& call, const v1::ListDatasetsRequest& request,
                          v1::ListDatasetsResponse& response) {
  return Put(call.registry().datasets.List(request, call.prefix()), &response);
}

absl::Status DeleteDataset(ApiCall& call, const v1::DeleteDatasetRequest& request,
                           v1::DeleteDatasetResponse& /*response*/) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.name()));
  return call.registry().datasets.Delete(request.name());
}

}  // namespace fitd::api
