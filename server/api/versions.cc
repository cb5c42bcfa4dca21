#include "engine/base/mapped_memory.h"
#include "engine/interop/onnx_export.h"
#include "engine/monitoring/overview.h"
#include "engine/registry/version_search.h"
#include "engine/store/backup.h"
#include "server/api/handlers.h"

#include <absl/cleanup/cleanup.h>

namespace fitd::api {
namespace {

// The parsed file, the model, and the file that it becomes.
constexpr size_t kImportBytesPerFileByte = 4;
// ONNX spends several lists on each node of a tree, and its messages a string on each node's kind.
constexpr size_t kOnnxBytesPerFileByte = 24;

// The largest that is allowed takes all of the budget, and so runs alone.
absl::Status ReserveForConversion(Call& call, size_t bytes) {
  return call.Reserve(std::min(bytes, call.backend().memory.bytes()));
}

ImportOptions ImportOptionsOf(const v1::ImportVersionRequest& first) {
  return {.target = first.target(),
          .labels = {first.labels().begin(), first.labels().end()},
          .missing = first.has_missing() ? std::optional(first.missing()) : std::nullopt,
          .sparse = first.sparse(),
          .rounds = first.has_rounds() ? std::optional(first.rounds()) : std::nullopt};
}

// Sends `bytes` as the content of as many messages like `piece` as they need.
template <typename Response>
absl::Status SendChunks(ApiCall& call, Response& piece, std::string_view bytes, bool is_mapped) {
  constexpr size_t kChunkBytes = size_t{1} << 20;
  size_t at = 0;
  do {
    *piece.mutable_content() = bytes.substr(at, kChunkBytes);
    FITD_RETURN_IF_ERROR(call.Write(piece));
    if (is_mapped) Evict(bytes.substr(at, kChunkBytes));
    at += kChunkBytes;
  } while (at < bytes.size());
  return absl::OkStatus();
}

}  // namespace

absl::Status GetVersion(ApiCall& call, const v1::GetVersionRequest& request,
                        v1::GetVersionResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(call.registry().versions.Describe(request.model()), response.mutable_model_version());
}

absl::Status ListVersions(ApiCall& call, const v1::ListVersionsRequest& request,
                          v1::ListVersionsResponse& response) {
  if (!request.model().empty()) FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  if (!request.dataset().empty()) FITD_RETURN_IF_ERROR(call.Authorize(request.dataset()));
  return Put(call.registry().versions.List(request, call.prefix()), &response);
}

absl::Status ListModels(ApiCall& call, const v1::ListModelsRequest& request,
                        v1::ListModelsResponse& response) {
  if (!request.model().empty()) FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(call.registry().store.catalog->Read([&](Transaction& transaction) {
    return fitd::ListModels(transaction, request, call.prefix());
  }),
             &response);
}

absl::Status TagVersion(ApiCall& call, const v1::TagVersionRequest& request,
                        v1::TagVersionResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(call.registry().versions.Tag(request), response.mutable_model_version());
}

absl::Status CompareVersions(ApiCall& call, const v1::CompareVersionsRequest& request,
                             v1::CompareVersionsResponse& response) {
  for (const std::string& model : request.models()) FITD_RETURN_IF_ERROR(call.Authorize(model));
  return Put(call.registry().store.catalog->Read([&](Transaction& transaction) {
    return fitd::CompareVersions(transaction, request);
  }),
             &response);
}

absl::Status PruneVersions(ApiCall& call, const v1::PruneVersionsRequest& request,
                           v1::PruneVersionsResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(call.registry().versions.Prune(request, call.actor()), response.mutable_pruning());
}

absl::Status DeleteVersions(ApiCall& call, const v1::DeleteVersionsRequest& request,
                            v1::DeleteVersionsResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(call.registry().versions.Delete(request, call.actor()), &response);
}

absl::Status GetDrift(ApiCall& call, const v1::GetDriftRequest& request,
                      v1::GetDriftResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  const auto hours = request.has_hours() ? std::optional(request.hours()) : std::nullopt;
  return Put(call.backend().traffic.Drift(request.model(), hours), response.mutable_drift());
}

absl::Status ExportVersion(ApiCall& call, const v1::ExportVersionRequest& request,
                           v1::ExportVersionResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  if (!v1::ModelFormat_IsValid(request.format()))
    return Error(reason::kInvalidRequest, "the value {} of `format` is unknown",
                 static_cast<int>(request.format()));
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  FITD_ASSIGN_OR_RETURN(const auto file, call.registry().versions.Export(request.model()));
  if (request.format() != v1::MODEL_FORMAT_ONNX)
    return SendChunks(call, response, file->bytes(), /*is_mapped=*/true);
  FITD_RETURN_IF_ERROR(ReserveForConversion(call, kOnnxBytesPerFileByte * file->bytes().size()));
  FITD_ASSIGN_OR_RETURN(const ModelHandle model, call.registry().models.Resolve(request.model()));
  FITD_ASSIGN_OR_RETURN(const std::string onnx,
                        call.InTurn([&] { return ExportOnnx(model->pipeline, model->name); }));
  return SendChunks(call, response, onnx, /*is_mapped=*/false);
}

// A model file states its own size, so one that broke off is refused by the loader.
absl::Status ImportVersion(ApiCall& call, v1::ImportVersionRequest& request,
                           v1::ImportVersionResponse& response) {
  const std::string name = request.model();
  const ImportOptions options = ImportOptionsOf(request);
  FITD_RETURN_IF_ERROR(call.Authorize(name));
  v1::Data rows;
  rows.set_dataset(request.reference());
  FITD_RETURN_IF_ERROR(call.Authorize(rows));
  const RequestData reference(call.registry().datasets, rows);
  const absl::Cleanup release = [&] { call.registry().datasets.Release(rows.dataset()); };
  FITD_RETURN_IF_ERROR(CheckName(name, "model"));
  FITD_ASSIGN_OR_RETURN(TempBlob file, call.registry().store.blobs->NewTempBlob());
  for (bool has_more = true; has_more;) {
    FITD_RETURN_IF_ERROR(
        call.AppendUpload(file, request.content(), call.backend().options.max_model_file_mb));
    FITD_ASSIGN_OR_RETURN(has_more, call.Read(request));
  }
  FITD_RETURN_IF_ERROR(ReserveForConversion(call, kImportBytesPerFileByte * call.uploaded_bytes()));
  const auto import = [&] {
    return call.registry().versions.Import(name, std::move(file), call.actor(), options,
                                           rows.dataset().empty() ? nullptr : &reference);
  };
  FITD_RETURN_IF_ERROR(Put(call.InTurn(import), response.mutable_model_version()));
  call.set_result(VersionName(name, response.model_version().version()));
  call.set_model_id(response.model_version().model_id());
  return absl::OkStatus();
}

absl::Status Backup(ApiCall& call, const v1::BackupRequest& /*request*/,
                    v1::BackupResponse& response) {
  FITD_RETURN_IF_ERROR(call.AuthorizeAll());
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  call.backend().logs.writer().Flush().IgnoreError();
  const auto send = [&](const std::string& path, const absl::StatusOr<std::string_view>& bytes) {
    response.Clear();
    response.set_path(path);
    if (bytes.ok()) {
      response.set_size_bytes(std::ssize(*bytes));
      return SendChunks(call, response, *bytes, /*is_mapped=*/true);
    }
    response.mutable_warning()->set_reason(ReasonOf(bytes.status()));
    response.mutable_warning()->set_message(fmt::format(
        "a model, a dataset or part of a log is left out: {}", MessageOf(bytes.status())));
    return call.Write(response);
  };
  return BackUp(call.registry().store, send);
}

}  // namespace fitd::api
