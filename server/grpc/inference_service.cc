#include "inference/inference.grpc.pb.h"
#include "server/grpc/call_queue.h"
#include "server/grpc/rpc.h"
#include "server/grpc/services.h"
#include "server/inference/adapter.h"
#include "server/inference/tensors.h"
#include "server/scoring.h"

namespace fitd {
namespace {

using grpc::ServerContext;
using Inference = inference::GRPCInferenceService;
using LiveMethod = Inference::WithAsyncMethod_ServerLive<Inference::Service>;
using InferenceMethods = Inference::WithAsyncMethod_ModelInfer<LiveMethod>;

constexpr QueuedMethod<LiveMethod, inference::ServerLiveRequest, inference::ServerLiveResponse>
    kLiveMethod = {
        "ServerLive", &LiveMethod::RequestServerLive,
        [](Backend&, const inference::ServerLiveRequest&) { return true; },
        [](Call&, const inference::ServerLiveRequest&, inference::ServerLiveResponse& response) {
          response.set_live(true);
          return absl::OkStatus();
        }};

absl::Status InferInKind(Call& call, const inference::ModelInferRequest& request,
                         inference::ModelInferResponse& response) {
  FITD_RETURN_IF_ERROR(Infer(call, request, request.ByteSizeLong(), response));
  // Triton's clients send raw tensors, and can read no others.
  if (request.raw_input_contents().empty()) return absl::OkStatus();
  for (auto& output : *response.mutable_outputs()) {
    AppendRaw(output.contents(), *response.add_raw_output_contents());
    output.clear_contents();
  }
  return absl::OkStatus();
}

constexpr QueuedMethod<InferenceMethods, inference::ModelInferRequest,
                       inference::ModelInferResponse>
    kInferMethod = {"ModelInfer", &InferenceMethods::RequestModelInfer,
                    [](Backend& backend, const inference::ModelInferRequest& request) {
                      return IsQuick(backend,
                                     ReferenceTo(request.model_name(), request.model_version()),
                                     request.ByteSizeLong());
                    },
                    InferInKind};

class InferenceService final : public InferenceMethods {
 public:
  explicit InferenceService(Backend& backend) : backend_(backend) {}

  grpc::Status ServerReady(ServerContext* context, const inference::ServerReadyRequest*,
                           inference::ServerReadyResponse* response) override {
    return Rpc(backend_, context, "ServerReady").Serve([&] {
      response->set_ready(backend_.ready);
      return absl::OkStatus();
    });
  }

  grpc::Status ServerMetadata(ServerContext* context, const inference::ServerMetadataRequest*,
                              inference::ServerMetadataResponse* response) override {
    return Rpc(backend_, context, "ServerMetadata").Serve([&] {
      *response = DescribeServer();
      return absl::OkStatus();
    });
  }

  grpc::Status ModelReady(ServerContext* context, const inference::ModelReadyRequest* request,
                          inference::ModelReadyResponse* response) override {
    Rpc rpc(backend_, context, "ModelReady");
    return rpc.Serve([&] {
      const absl::Status status =
          Resolve(rpc, ReferenceTo(request->name(), request->version())).status();
      response->set_ready(status.ok());
      return absl::IsNotFound(status) ? absl::OkStatus() : status;
    });
  }

  grpc::Status ModelMetadata(ServerContext* context, const inference::ModelMetadataRequest* request,
                             inference::ModelMetadataResponse* response) override {
    Rpc rpc(backend_, context, "ModelMetadata");
    return rpc.Answer(response, [&] {
      return DescribeModel(rpc, ReferenceTo(request->name(), request->version()));
    });
  }

 private:
  Backend& backend_;
};

}  // namespace

GrpcService MakeInferenceService(Backend& backend) {
  const auto service = std::make_shared<InferenceService>(backend);
  return {Inference::service_full_name(), service, [service](CallQueue& queue) {
            queue.Offer(*service, kLiveMethod);
            queue.Offer(*service, kInferMethod);
          }};
}

}  // namespace fitd
