#include "engine/wire/messages.h"
#include "fitd/v1/dataset_service.grpc.pb.h"
#include "server/grpc/rpc.h"
#include "server/grpc/services.h"

namespace fitd {
namespace {

using grpc::ServerContext;

class DatasetService final : public v1::DatasetService::Service {
 public:
  explicit DatasetService(Backend& backend) : backend_(backend) {}

  grpc::Status UploadDataset(ServerContext* context,
                             grpc::ServerReader<v1::UploadDatasetRequest>* reader,
                             v1::UploadDatasetResponse* response) override {
    Rpc rpc(backend_, context, "UploadDataset");
    return rpc.Respond(response->mutable_dataset(), [&]() -> absl::StatusOr<v1::Dataset> {
      FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
      v1::UploadDatasetRequest message;
      if (!rpc.Read(*reader, message)) return Rpc::BrokenUpload();
      const std::string name = message.name();
      const v1::ReadOptions options = message.chunk().options();
      const bool replace = message.replace();
      // Refused now, and not after gigabytes.
      if (!name.empty()) {
        FITD_RETURN_IF_ERROR(rpc.Authorize(name));
        FITD_RETURN_IF_ERROR(CheckName(name, "dataset"));
      }
      FITD_RETURN_IF_ERROR(ToReadOptions(options).status());

      FITD_ASSIGN_OR_RETURN(TempBlob temp_blob, rpc.registry().store.blobs->NewTempBlob());
      FITD_RETURN_IF_ERROR(rpc.ReadChunks(*reader, message, [&](const v1::FileChunk& chunk) {
        return rpc.AppendUpload(temp_blob, chunk.content(), backend_.options.max_upload_mb);
      }));
      return rpc.InTurn([&] {
        return rpc.registry().datasets.Add(name, std::move(temp_blob), options, replace,
                                           rpc.deadline());
      });
    });
  }

  grpc::Status GetDataset(ServerContext* context, const v1::GetDatasetRequest* request,
                          v1::GetDatasetResponse* response) override {
    Rpc rpc(backend_, context, "GetDataset");
    return rpc.Respond(response->mutable_dataset(), [&]() -> absl::StatusOr<v1::Dataset> {
      FITD_RETURN_IF_ERROR(rpc.Authorize(request->name()));
      return rpc.registry().datasets.Get(request->name());
    });
  }

  grpc::Status ListDatasets(ServerContext* context, const v1::ListDatasetsRequest* request,
                            v1::ListDatasetsResponse* response) override {
    Rpc rpc(backend_, context, "ListDatasets");
    return rpc.Respond(response,
                       [&] { return rpc.registry().datasets.List(*request, rpc.prefix()); });
  }

  grpc::Status DeleteDataset(ServerContext* context, const v1::DeleteDatasetRequest* request,
                             v1::DeleteDatasetResponse*) override {
    Rpc rpc(backend_, context, "DeleteDataset");
    return rpc.Serve([&] {
      FITD_RETURN_IF_ERROR(rpc.Authorize(request->name()));
      return rpc.registry().datasets.Delete(request->name());
    });
  }

 private:
  Backend& backend_;
};

}  // namespace

GrpcService MakeDatasetService(Backend& backend) {
  return {v1::DatasetService::service_full_name(), std::make_shared<DatasetService>(backend)};
}

}  // namespace fitd
