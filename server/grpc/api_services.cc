// The services of fitd.v1. Their handlers are in server/api.
#include "fitd/v1/dataset_service.grpc.pb.h"
#include "fitd/v1/job_service.grpc.pb.h"
#include "fitd/v1/log_service.grpc.pb.h"
#include "fitd/v1/model_service.grpc.pb.h"
#include "fitd/v1/registry_service.grpc.pb.h"
#include "server/api/handlers.h"
#include "server/grpc/predict_stream.h"
#include "server/grpc/queued_call.h"
#include "server/grpc/rpc.h"
#include "server/grpc/services.h"
#include "server/scoring.h"

namespace fitd {
namespace {

template <typename Service>
class Adapter : public Service {
 public:
  explicit Adapter(Backend& backend) : backend_(backend) {}

 protected:
  template <typename Request, typename Response>
  grpc::Status Unary(Operation operation, api::Handler<const Request, Response> handle,
                     grpc::ServerContext* context, const Request& request, Response& response) {
    Rpc rpc(backend_, context, operation);
    return rpc.Serve([&] { return handle(rpc, request, response); });
  }

  template <typename Request, typename Response>
  grpc::Status StreamIn(Operation operation, api::Handler<Request, Response> handle,
                        grpc::ServerContext* context, grpc::ServerReader<Request>& reader,
                        Response& response) {
    Rpc rpc(backend_, context, operation);
    rpc.ReadFrom<Request>(reader);
    return rpc.Serve([&] {
      FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
      Request first;
      return rpc.Read(first).value_or(false) ? handle(rpc, first, response) : Rpc::BrokenUpload();
    });
  }

  template <typename Request, typename Response>
  grpc::Status StreamOut(Operation operation, api::Handler<const Request, Response> handle,
                         grpc::ServerContext* context, const Request& request,
                         grpc::ServerWriter<Response>& writer) {
    Rpc rpc(backend_, context, operation);
    rpc.WriteTo<Response>(writer);
    Response response;
    return rpc.Serve([&] { return handle(rpc, request, response); });
  }

 private:
  Backend& backend_;
};

// Each overrides the generated method of that name.
#define FITD_UNARY(Name)                                                            \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* request, \
                    v1::Name##Response* response) override {                        \
    return Unary(#Name, api::Name, context, *request, *response);                   \
  }
#define FITD_STREAM_IN(Name)                                                                     \
  grpc::Status Name(grpc::ServerContext* context, grpc::ServerReader<v1::Name##Request>* reader, \
                    v1::Name##Response* response) override {                                     \
    return StreamIn(#Name, api::Name, context, *reader, *response);                              \
  }
#define FITD_STREAM_OUT(Name)                                                       \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* request, \
                    grpc::ServerWriter<v1::Name##Response>* writer) override {      \
    return StreamOut(#Name, api::Name, context, *request, *writer);                 \
  }

using ModelMethods = v1::ModelService::WithRawMethod_Predict<StreamMethod>;

constexpr QueuedMethod<ModelMethods, v1::PredictRequest, v1::PredictResponse> kPredictMethod = {
    "Predict", &ModelMethods::RequestPredict, IsQuick<v1::PredictRequest>, Predict,
    &v1::PredictRequest::model};

struct ModelService final : Adapter<ModelMethods> {
  using Adapter::Adapter;
  FITD_UNARY(Train)
  FITD_UNARY(Retrain)
  FITD_UNARY(CrossValidate)
  FITD_UNARY(Evaluate)
  FITD_UNARY(ListLearners)
  FITD_STREAM_IN(EvaluateStream)
};

struct DatasetService final : Adapter<v1::DatasetService::Service> {
  using Adapter::Adapter;
  FITD_UNARY(GetDataset)
  FITD_UNARY(ListDatasets)
  FITD_UNARY(DeleteDataset)
  FITD_UNARY(PruneDataset)
  FITD_STREAM_IN(UploadDataset)
  FITD_STREAM_IN(AppendDataset)
};

struct JobService final : Adapter<v1::JobService::Service> {
  using Adapter::Adapter;
  FITD_UNARY(GetJob)
  FITD_UNARY(ListJobs)
  FITD_UNARY(CancelJob)
  FITD_UNARY(DeleteJob)
  FITD_STREAM_OUT(WatchJob)
};

struct RegistryService final : Adapter<v1::RegistryService::Service> {
  using Adapter::Adapter;
  FITD_UNARY(GetVersion)
  FITD_UNARY(ListVersions)
  FITD_UNARY(ListModels)
  FITD_UNARY(GetCaller)
  FITD_UNARY(TagVersion)
  FITD_UNARY(CompareVersions)
  FITD_UNARY(PruneVersions)
  FITD_UNARY(DeleteVersions)
  FITD_UNARY(SetAlias)
  FITD_UNARY(RollbackAlias)
  FITD_UNARY(DeleteAlias)
  FITD_UNARY(ListAliasHistory)
  FITD_UNARY(GetExperiment)
  FITD_UNARY(GetDrift)
  FITD_STREAM_IN(ImportVersion)
  FITD_STREAM_OUT(ExportVersion)
  FITD_STREAM_OUT(Backup)
};

struct LogService final : Adapter<v1::LogService::Service> {
  using Adapter::Adapter;
  FITD_UNARY(EnableLog)
  FITD_UNARY(DisableLog)
  FITD_UNARY(GetLog)
  FITD_UNARY(GetPerformance)
  FITD_UNARY(LookUpKey)
  FITD_UNARY(EraseKeys)
  FITD_UNARY(SaveLogAsDataset)
  FITD_STREAM_IN(RecordOutcomes)
};

}  // namespace

std::vector<GrpcService> MakeApiServices(Backend& backend) {
  const auto models = std::make_shared<ModelService>(backend);
  const auto offer = [models](CallQueue& queue) {
    Offer(queue, *models, kPredictMethod);
    OfferPredictStream(queue, *models);
  };
  return {{v1::ModelService::service_full_name(), models, offer},
          {v1::DatasetService::service_full_name(), std::make_shared<DatasetService>(backend)},
          {v1::JobService::service_full_name(), std::make_shared<JobService>(backend)},
          {v1::LogService::service_full_name(), std::make_shared<LogService>(backend)},
          {v1::RegistryService::service_full_name(), std::make_shared<RegistryService>(backend)}};
}

}  // namespace fitd
