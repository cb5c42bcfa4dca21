#include "server/api/handlers.h"

namespace fitd::api {
namespace {

template <typename Request>
UploadedFile UploadOf(const Request& first) {
  return {first.name(), first.chunk().options(), first.file_name()};
}

template <typename Request>
absl::StatusOr<TempBlob> Receive(ApiCall& call, Request& request) {
  FITD_ASSIGN_OR_RETURN(TempBlob bytes, call.registry().store.blobs->NewTempBlob());
  FITD_RETURN_IF_ERROR(call.ReadChunks(request, [&](const Request& piece) {
    return call.AppendUpload(bytes, piece.chunk().content(), call.backend().options.max_upload_mb);
  }));
  return bytes;
}

}  // namespace

absl::Status UploadDataset(ApiCall& call, v1::UploadDatasetRequest& request,
                           v1::UploadDatasetResponse& response) {
  const UploadedFile upload = UploadOf(request);
  // Refused now, and not after gigabytes.
  if (!upload.name.empty()) FITD_RETURN_IF_ERROR(call.Authorize(upload.name));
  FITD_RETURN_IF_ERROR(upload.Check());
  FITD_ASSIGN_OR_RETURN(const IfExists if_exists,
                        IfExistsOf(request.replace(), request.new_version()));
  FITD_ASSIGN_OR_RETURN(TempBlob bytes, Receive(call, request));
  const auto add = [&] {
    return call.registry().datasets.Add(upload, std::move(bytes), if_exists, call.deadline());
  };
  return Put(call.InTurn(add), response.mutable_dataset());
}

absl::Status AppendDataset(ApiCall& call, v1::AppendDatasetRequest& request,
                           v1::AppendDatasetResponse& response) {
  const UploadedFile upload = UploadOf(request);
  FITD_RETURN_IF_ERROR(call.Authorize(upload.name));
  FITD_RETURN_IF_ERROR(upload.Check());
  FITD_RETURN_IF_ERROR(call.registry().datasets.Get(upload.name).status());
  FITD_ASSIGN_OR_RETURN(TempBlob bytes, Receive(call, request));
  const auto append = [&] {
    return call.registry().datasets.Append(upload, std::move(bytes), call.deadline());
  };
  FITD_RETURN_IF_ERROR(Put(call.InTurn(append), response.mutable_dataset()));
  call.set_result(ReferenceTo(response.dataset()));
  return absl::OkStatus();
}

absl::Status GetDataset(ApiCall& call, const v1::GetDatasetRequest& request,
                        v1::GetDatasetResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.name()));
  const Datasets& datasets = call.registry().datasets;
  v1::Dataset& dataset = *response.mutable_dataset();
  FITD_RETURN_IF_ERROR(Put(datasets.Get(request.name()), &dataset));
  if (dataset.appended_rows() == 0) return absl::OkStatus();
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  return Put(call.InTurn([&] { return datasets.Describe(ReferenceTo(dataset)); }), &dataset);
}

absl::Status ListDatasets(ApiCall& call, const v1::ListDatasetsRequest& request,
                          v1::ListDatasetsResponse& response) {
  if (!request.name().empty()) FITD_RETURN_IF_ERROR(call.Authorize(request.name()));
  return Put(call.registry().datasets.List(request, call.prefix()), &response);
}

absl::Status DeleteDataset(ApiCall& call, const v1::DeleteDatasetRequest& request,
                           v1::DeleteDatasetResponse& /*response*/) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.name()));
  return call.registry().datasets.Delete(request.name());
}

absl::Status PruneDataset(ApiCall& call, const v1::PruneDatasetRequest& request,
                          v1::PruneDatasetResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.name()));
  return Put(call.registry().datasets.Prune(request, call.prefix()), response.mutable_pruning());
}

}  // namespace fitd::api
