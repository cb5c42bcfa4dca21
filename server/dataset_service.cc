#include "engine/pipeline/messages.h"
#include "engine/registry/registry.h"
#include "fitd/v1/dataset_service.grpc.pb.h"
#include "server/rpc.h"
#include "server/services.h"

namespace fitd {
namespace {

using grpc::ServerContext;

class DatasetService final : public v1::DatasetService::Service {
 public:
  explicit DatasetService(Registry& registry) : registry_(registry) {}

  grpc::Status UploadDataset(ServerContext*, grpc::ServerReader<v1::UploadDatasetRequest>* reader,
                             v1::UploadDatasetResponse* response) override {
    return Answer(response->mutable_dataset(), [&]() -> absl::StatusOr<v1::Dataset> {
      v1::UploadDatasetRequest message;
      if (!reader->Read(&message)) return BrokenUpload();
      const std::string name = message.name();
      const v1::ReadOptions options = message.chunk().options();
      const bool replace = message.replace();
      // Refused now, and not after gigabytes.
      if (!name.empty()) FITD_RETURN_IF_ERROR(CheckName(name, "dataset"));
      FITD_RETURN_IF_ERROR(ToReadOptions(options).status());

      FITD_ASSIGN_OR_RETURN(Draft draft, registry_.store.blobs->NewDraft());
      FITD_RETURN_IF_ERROR(ReadChunks(*reader, message, [&](const v1::FileChunk& chunk) {
        return draft.Append(chunk.content());
      }));
      return registry_.datasets.Add(name, std::move(draft), options, replace);
    });
  }

  grpc::Status GetDataset(ServerContext*, const v1::GetDatasetRequest* request,
                          v1::GetDatasetResponse* response) override {
    return Answer(response->mutable_dataset(),
                  [&] { return registry_.datasets.Get(request->name()); });
  }

  grpc::Status ListDatasets(ServerContext*, const v1::ListDatasetsRequest* request,
                            v1::ListDatasetsResponse* response) override {
    return Answer(response, [&] { return registry_.datasets.List(*request); });
  }

  grpc::Status DeleteDataset(ServerContext*, const v1::DeleteDatasetRequest* request,
                             v1::DeleteDatasetResponse*) override {
    return Serve([&] { return registry_.datasets.Delete(request->name()); });
  }

 private:
  Registry& registry_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeDatasetService(Registry& registry) {
  return std::make_unique<DatasetService>(registry);
}

}  // namespace fitd
