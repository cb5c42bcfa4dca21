#include "inference/inference.grpc.pb.h"
#include "server/grpc/queued_call.h"
#include "server/grpc/rpc.h"
#include "server/grpc/services.h"
#include "server/inference/adapter.h"
#include "server/scoring.h"

namespace fitd {
namespace {

using grpc::ServerContext;
using Inference = inference::GRPCInferenceService;
using LiveMethod = Inference::WithRawMethod_ServerLive<Inference::Service>;
using ReadyMethod = Inference::WithRawMethod_ServerReady<LiveMethod>;
using InferenceMethods = Inference::WithRawMethod_ModelInfer<ReadyMethod>;

constexpr QueuedMethod<LiveMethod, inference::ServerLiveRequest, inference::ServerLiveResponse>
    kLiveMethod = {"ServerLive", &LiveMethod::RequestServerLive,
                   [](Backend&, const inference::ServerLiveRequest&, size_t) { return true; },
                   [](Call&, const inference::ServerLiveRequest&, size_t,
                      inference::ServerLiveResponse& response) {
                     response.set_live(true);
                     return absl::OkStatus();
                   }};

constexpr QueuedMethod<ReadyMethod, inference::ServerReadyRequest, inference::ServerReadyResponse>
    kReadyMethod = {"ServerReady", &ReadyMethod::RequestServerReady,
                    [](Backend&, const inference::ServerReadyRequest&, size_t) { return true; },
                    [](Call& call, const inference::ServerReadyRequest&, size_t,
                       inference::ServerReadyResponse& response) {
                      response.set_ready(call.backend().ready);
                      return absl::OkStatus();
                    }};

absl::Status InferInKind(Call& call, const inference::ModelInferRequest& request, size_t bytes,
                         inference::ModelInferResponse& response) {
  // Triton's clients read only raw tensors, also the one for Java, which sends typed ones. Others
  // that send typed tensors read those.
  const TensorForm form =
      request.raw_input_contents().empty() ? TensorForm::kBoth : TensorForm::kRaw;
  return Infer(call, request, bytes, form, response);
}

constexpr QueuedMethod<InferenceMethods, inference::ModelInferRequest,
                       inference::ModelInferResponse>
    kInferMethod = {
        "ModelInfer", &InferenceMethods::RequestModelInfer,
        [](Backend& backend, const inference::ModelInferRequest& request, size_t bytes) {
          return IsQuick(backend, ReferenceTo(request.model_name(), request.model_version()),
                         bytes);
        },
        InferInKind, &inference::ModelInferRequest::model_name};

class InferenceService final : public InferenceMethods {
 public:
  explicit InferenceService(Backend& backend) : backend_(backend) {}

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
    return rpc.Serve([&] {
      FITD_ASSIGN_OR_RETURN(*response,
                            DescribeModel(rpc, ReferenceTo(request->name(), request->version())));
      return absl::OkStatus();
    });
  }

 private:
  Backend& backend_;
};

}  // namespace

GrpcService MakeInferenceService(Backend& backend) {
  const auto service = std::make_shared<InferenceService>(backend);
  return {Inference::service_full_name(), service, [service](CallQueue& queue) {
            Offer(queue, *service, kLiveMethod);
            Offer(queue, *service, kReadyMethod);
            Offer(queue, *service, kInferMethod);
          }};
}

}  // namespace fitd
