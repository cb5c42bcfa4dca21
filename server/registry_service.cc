#include "engine/registry/registry.h"
#include "fitd/v1/registry_service.grpc.pb.h"
#include "server/rpc.h"
#include "server/services.h"

namespace fitd {
namespace {

using grpc::ServerContext;

constexpr size_t kExportChunkBytes = size_t{1} << 20;

class RegistryService final : public v1::RegistryService::Service {
 public:
  explicit RegistryService(Registry& registry) : registry_(registry) {}

  grpc::Status GetVersion(ServerContext*, const v1::GetVersionRequest* request,
                          v1::GetVersionResponse* response) override {
    return Answer(response->mutable_model_version(),
                  [&] { return registry_.versions.Get(request->model()); });
  }

  grpc::Status ListVersions(ServerContext*, const v1::ListVersionsRequest* request,
                            v1::ListVersionsResponse* response) override {
    return Answer(response, [&] { return registry_.versions.List(*request); });
  }

  grpc::Status DeleteVersions(ServerContext*, const v1::DeleteVersionsRequest* request,
                              v1::DeleteVersionsResponse* response) override {
    return Answer(response, [&] { return registry_.versions.Delete(*request); });
  }

  grpc::Status SetAlias(ServerContext*, const v1::SetAliasRequest* request,
                        v1::SetAliasResponse* response) override {
    return Answer(response->mutable_change(), [&] { return registry_.aliases.Set(*request); });
  }

  grpc::Status RollBackAlias(ServerContext*, const v1::RollBackAliasRequest* request,
                             v1::RollBackAliasResponse* response) override {
    return Answer(response->mutable_change(), [&] { return registry_.aliases.RollBack(*request); });
  }

  grpc::Status DeleteAlias(ServerContext*, const v1::DeleteAliasRequest* request,
                           v1::DeleteAliasResponse* response) override {
    return Answer(response->mutable_change(), [&] { return registry_.aliases.Delete(*request); });
  }

  grpc::Status ListAliasHistory(ServerContext*, const v1::ListAliasHistoryRequest* request,
                                v1::ListAliasHistoryResponse* response) override {
    return Answer(response, [&] { return registry_.aliases.History(*request); });
  }

  grpc::Status ExportVersion(ServerContext*, const v1::ExportVersionRequest* request,
                             grpc::ServerWriter<v1::ExportVersionResponse>* writer) override {
    return Serve([&] {
      FITD_ASSIGN_OR_RETURN(const auto file, registry_.versions.Export(request->model()));
      v1::ExportVersionResponse piece;
      for (size_t at = 0; at < file->bytes().size(); at += kExportChunkBytes) {
        *piece.mutable_content() = file->bytes().substr(at, kExportChunkBytes);
        if (!writer->Write(piece)) return CallerGone();
      }
      return absl::OkStatus();
    });
  }

  // A model file states its own size, so one that broke off is refused by the loader.
  grpc::Status ImportVersion(ServerContext*, grpc::ServerReader<v1::ImportVersionRequest>* reader,
                             v1::ImportVersionResponse* response) override {
    return Answer(response->mutable_model_version(), [&]() -> absl::StatusOr<v1::ModelVersion> {
      v1::ImportVersionRequest piece;
      reader->Read(&piece);
      const std::string name = piece.name();
      FITD_RETURN_IF_ERROR(CheckName(name, "model"));
      FITD_ASSIGN_OR_RETURN(Draft draft, registry_.store.blobs->NewDraft());
      do {
        FITD_RETURN_IF_ERROR(draft.Append(piece.content()));
      } while (reader->Read(&piece));
      return registry_.versions.Import(name, std::move(draft));
    });
  }

 private:
  Registry& registry_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeRegistryService(Registry& registry) {
  return std::make_unique<RegistryService>(registry);
}

}  // namespace fitd
