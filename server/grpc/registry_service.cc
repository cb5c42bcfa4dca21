#include "engine/base/mapped_memory.h"
#include "engine/store/backup.h"
#include "fitd/v1/registry_service.grpc.pb.h"
#include "server/grpc/rpc.h"
#include "server/grpc/services.h"
#include "server/registry_calls.h"

namespace fitd {
namespace {

ImportOptions ImportOptionsOf(const v1::ImportVersionRequest& first) {
  return {.target = first.target(),
          .labels = {first.labels().begin(), first.labels().end()},
          .missing = first.has_missing() ? std::optional(first.missing()) : std::nullopt,
          .sparse = first.sparse(),
          .rounds = first.has_rounds() ? std::optional(first.rounds()) : std::nullopt};
}

using grpc::ServerContext;

// Sends `bytes` as the content of as many messages like `piece` as they need.
template <typename Response>
absl::Status SendChunks(Rpc& rpc, grpc::ServerWriter<Response>& writer, Response piece,
                        std::string_view bytes) {
  constexpr size_t kChunkBytes = size_t{1} << 20;
  size_t at = 0;
  do {
    *piece.mutable_content() = bytes.substr(at, kChunkBytes);
    FITD_RETURN_IF_ERROR(rpc.Write(writer, piece));
    Evict(bytes.substr(at, kChunkBytes));
    at += kChunkBytes;
  } while (at < bytes.size());
  return absl::OkStatus();
}

class RegistryService final : public v1::RegistryService::Service {
 public:
  explicit RegistryService(Backend& backend) : backend_(backend) {}

  grpc::Status GetVersion(ServerContext* context, const v1::GetVersionRequest* request,
                          v1::GetVersionResponse* response) override {
    Rpc rpc(backend_, context, "GetVersion");
    return rpc.Respond(response->mutable_model_version(),
                       [&]() -> absl::StatusOr<v1::ModelVersion> {
                         FITD_RETURN_IF_ERROR(rpc.Authorize(request->model()));
                         return rpc.registry().versions.Describe(request->model());
                       });
  }

  grpc::Status ListVersions(ServerContext* context, const v1::ListVersionsRequest* request,
                            v1::ListVersionsResponse* response) override {
    Rpc rpc(backend_, context, "ListVersions");
    return rpc.Respond(response, [&]() -> absl::StatusOr<v1::ListVersionsResponse> {
      if (!request->model().empty()) FITD_RETURN_IF_ERROR(rpc.Authorize(request->model()));
      return rpc.registry().versions.List(*request, rpc.prefix());
    });
  }

  grpc::Status DeleteVersions(ServerContext* context, const v1::DeleteVersionsRequest* request,
                              v1::DeleteVersionsResponse* response) override {
    Rpc rpc(backend_, context, "DeleteVersions");
    return rpc.Respond(response, [&]() -> absl::StatusOr<v1::DeleteVersionsResponse> {
      FITD_RETURN_IF_ERROR(rpc.Authorize(request->model()));
      return rpc.registry().versions.Delete(*request, rpc.actor());
    });
  }

  grpc::Status SetAlias(ServerContext* context, const v1::SetAliasRequest* request,
                        v1::SetAliasResponse* response) override {
    Rpc rpc(backend_, context, "SetAlias");
    return rpc.Respond(response->mutable_change(), [&]() -> absl::StatusOr<v1::AliasChange> {
      if (request->has_if_better_on()) FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
      return fitd::SetAlias(rpc, *request);
    });
  }

  grpc::Status RollbackAlias(ServerContext* context, const v1::RollbackAliasRequest* request,
                             v1::RollbackAliasResponse* response) override {
    Rpc rpc(backend_, context, "RollbackAlias");
    return rpc.Respond(response->mutable_change(), [&]() -> absl::StatusOr<v1::AliasChange> {
      FITD_RETURN_IF_ERROR(rpc.Authorize(request->model()));
      return Noted(rpc, rpc.registry().aliases.Rollback(*request, rpc.actor()));
    });
  }

  grpc::Status DeleteAlias(ServerContext* context, const v1::DeleteAliasRequest* request,
                           v1::DeleteAliasResponse* response) override {
    Rpc rpc(backend_, context, "DeleteAlias");
    return rpc.Respond(response->mutable_change(), [&]() -> absl::StatusOr<v1::AliasChange> {
      FITD_RETURN_IF_ERROR(rpc.Authorize(request->model()));
      return Noted(rpc, rpc.registry().aliases.Delete(*request, rpc.actor()));
    });
  }

  grpc::Status ListAliasHistory(ServerContext* context, const v1::ListAliasHistoryRequest* request,
                                v1::ListAliasHistoryResponse* response) override {
    Rpc rpc(backend_, context, "ListAliasHistory");
    return rpc.Respond(response, [&]() -> absl::StatusOr<v1::ListAliasHistoryResponse> {
      FITD_RETURN_IF_ERROR(rpc.Authorize(request->model()));
      return rpc.registry().aliases.History(*request);
    });
  }

  grpc::Status GetExperiment(ServerContext* context, const v1::GetExperimentRequest* request,
                             v1::GetExperimentResponse* response) override {
    Rpc rpc(backend_, context, "GetExperiment");
    return rpc.Respond(response->mutable_report(), [&]() -> absl::StatusOr<v1::ExperimentReport> {
      FITD_RETURN_IF_ERROR(rpc.Authorize(request->model()));
      return rpc.backend().traffic.Experiment(request->model());
    });
  }

  grpc::Status GetDrift(ServerContext* context, const v1::GetDriftRequest* request,
                        v1::GetDriftResponse* response) override {
    Rpc rpc(backend_, context, "GetDrift");
    return rpc.Respond(response->mutable_drift(), [&]() -> absl::StatusOr<v1::Drift> {
      FITD_RETURN_IF_ERROR(rpc.Authorize(request->model()));
      return rpc.backend().traffic.Drift(
          request->model(), request->has_hours() ? std::optional(request->hours()) : std::nullopt);
    });
  }

  grpc::Status ExportVersion(ServerContext* context, const v1::ExportVersionRequest* request,
                             grpc::ServerWriter<v1::ExportVersionResponse>* writer) override {
    Rpc rpc(backend_, context, "ExportVersion");
    return rpc.Serve([&] {
      FITD_RETURN_IF_ERROR(rpc.Authorize(request->model()));
      FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
      FITD_ASSIGN_OR_RETURN(const ExportedFile file, Export(rpc, *request));
      return SendChunks(rpc, *writer, {}, file.bytes);
    });
  }

  // A model file states its own size, so one that broke off is refused by the loader.
  grpc::Status ImportVersion(ServerContext* context,
                             grpc::ServerReader<v1::ImportVersionRequest>* reader,
                             v1::ImportVersionResponse* response) override {
    Rpc rpc(backend_, context, "ImportVersion");
    return rpc.Serve([&] {
      FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
      v1::ImportVersionRequest piece;
      rpc.Read(*reader, piece);
      const std::string name = piece.model();
      const ImportOptions options = ImportOptionsOf(piece);
      FITD_RETURN_IF_ERROR(rpc.Authorize(name));
      FITD_RETURN_IF_ERROR(CheckName(name, "model"));
      FITD_ASSIGN_OR_RETURN(TempBlob temp_blob, rpc.registry().store.blobs->NewTempBlob());
      do {
        FITD_RETURN_IF_ERROR(
            rpc.AppendUpload(temp_blob, piece.content(), backend_.options.max_model_file_mb));
      } while (rpc.Read(*reader, piece));
      FITD_ASSIGN_OR_RETURN(
          *response->mutable_model_version(),
          fitd::ImportVersion(rpc, name, std::move(temp_blob), rpc.uploaded_bytes(), options));
      return absl::OkStatus();
    });
  }

  grpc::Status Backup(ServerContext* context, const v1::BackupRequest*,
                      grpc::ServerWriter<v1::BackupResponse>* writer) override {
    Rpc rpc(backend_, context, "Backup");
    return rpc.Serve([&] {
      FITD_RETURN_IF_ERROR(rpc.AuthorizeAll());
      FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
      return BackUp(rpc.registry().store,
                    [&](const std::string& path, const absl::StatusOr<std::string_view>& bytes) {
                      v1::BackupResponse piece;
                      piece.set_path(path);
                      if (bytes.ok()) return SendChunks(rpc, *writer, piece, *bytes);
                      piece.mutable_warning()->set_reason(ReasonOf(bytes.status()));
                      piece.mutable_warning()->set_message(fmt::format(
                          "a model or dataset is left out: {}", MessageOf(bytes.status())));
                      return rpc.Write(*writer, piece);
                    });
    });
  }

 private:
  Backend& backend_;
};

}  // namespace

GrpcService MakeRegistryService(Backend& backend) {
  return {v1::RegistryService::service_full_name(), std::make_shared<RegistryService>(backend)};
}

}  // namespace fitd
