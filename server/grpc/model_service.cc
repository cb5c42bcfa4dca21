#include "engine/base/wording.h"
#include "engine/registry/records.h"
#include "engine/training/spec/learner_list.h"
#include "fitd/v1/model_service.grpc.pb.h"
#include "server/grpc/predict_stream.h"
#include "server/grpc/queued_call.h"
#include "server/grpc/rpc.h"
#include "server/grpc/services.h"
#include "server/scoring.h"

namespace fitd {
namespace {

using grpc::ServerContext;
using ModelMethods = v1::ModelService::WithRawMethod_Predict<StreamMethod>;

constexpr QueuedMethod<ModelMethods, v1::PredictRequest, v1::PredictResponse> kPredictMethod = {
    "Predict", &ModelMethods::RequestPredict, IsQuick<v1::PredictRequest>, Predict,
    &v1::PredictRequest::model};

absl::StatusOr<v1::ListLearnersResponse> LearnerPage(const v1::ListLearnersRequest& request) {
  FITD_ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  v1::ListLearnersResponse page;
  std::vector<std::string> names;
  for (v1::Learner& learner : DescribeLearners()) {
    names.push_back(learner.name());
    if (learner.name() <= request.page_token()) continue;
    if (!request.name().empty() && learner.name() != request.name()) continue;
    if (page.learners_size() < size) {
      *page.add_learners() = std::move(learner);
    } else {
      page.set_next_page_token(page.learners().rbegin()->name());
    }
  }
  if (request.name().empty() || !page.learners().empty()) return page;
  return Error(reason::kUnknownLearner, "there is no learner {}; {}", Quote(request.name()),
               Suggest(request.name(), names));
}

template <typename Request>
absl::StatusOr<v1::Job> SubmitAndWait(Rpc& rpc, const ServerContext& context,
                                      const Request& request) {
  using std::chrono::nanoseconds;
  using std::chrono::seconds;
  constexpr int64_t kYearSeconds = int64_t{365} * 24 * 3600;
  FITD_RETURN_IF_ERROR(rpc.Authorize(request.data()));
  FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
  JobQueue& jobs = rpc.backend().jobs;
  FITD_ASSIGN_OR_RETURN(const v1::Job job, jobs.Submit(request, rpc.actor()));
  rpc.set_result(job.id());
  const nanoseconds wait = seconds(std::clamp<int64_t>(request.wait().seconds(), 0, kYearSeconds)) +
                           nanoseconds(request.wait().nanos());
  // Answer before the call's own deadline, or the caller would never learn the job's id.
  const nanoseconds left = (context.deadline() - std::chrono::system_clock::now()) / 10 * 9;
  return jobs.Follow(job.id(), JobStatusTracker::Clock::now() + std::min(wait, left),
                     [&](const v1::Job&) { return !context.IsCancelled(); });
}

class ModelService final : public ModelMethods {
 public:
  explicit ModelService(Backend& backend) : backend_(backend) {}

  grpc::Status Train(ServerContext* context, const v1::TrainRequest* request,
                     v1::TrainResponse* response) override {
    Rpc rpc(backend_, context, "Train");
    return rpc.Respond(response->mutable_job(), [&]() -> absl::StatusOr<v1::Job> {
      FITD_RETURN_IF_ERROR(rpc.Authorize(request->model()));
      if (!request->parent().empty()) FITD_RETURN_IF_ERROR(rpc.Authorize(request->parent()));
      return SubmitAndWait(rpc, *context, *request);
    });
  }

  grpc::Status CrossValidate(ServerContext* context, const v1::CrossValidateRequest* request,
                             v1::CrossValidateResponse* response) override {
    Rpc rpc(backend_, context, "CrossValidate");
    return rpc.Respond(response->mutable_job(),
                       [&] { return SubmitAndWait(rpc, *context, *request); });
  }

  grpc::Status Evaluate(ServerContext* context, const v1::EvaluateRequest* request,
                        v1::EvaluateResponse* response) override {
    Rpc rpc(backend_, context, "Evaluate");
    return rpc.Respond(response->mutable_evaluation(), [&]() -> absl::StatusOr<v1::Evaluation> {
      FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
      return fitd::Evaluate(rpc, *request);
    });
  }

  grpc::Status EvaluateStream(ServerContext* context,
                              grpc::ServerReader<v1::EvaluateStreamRequest>* reader,
                              v1::EvaluateStreamResponse* response) override {
    Rpc rpc(backend_, context, "EvaluateStream");
    return rpc.Respond(response->mutable_evaluation(), [&]() -> absl::StatusOr<v1::Evaluation> {
      FITD_RETURN_IF_ERROR(rpc.AcquirePermit());
      v1::EvaluateStreamRequest message;
      if (!rpc.Read(*reader, message)) return Rpc::BrokenUpload();
      FITD_ASSIGN_OR_RETURN(FileEvaluation evaluation, FileEvaluation::Start(rpc, message));
      FITD_RETURN_IF_ERROR(rpc.ReadChunks(
          *reader, message, [&](const v1::FileChunk& chunk) { return evaluation.Take(chunk); }));
      return evaluation.Finish();
    });
  }

  grpc::Status ListLearners(ServerContext* context, const v1::ListLearnersRequest* request,
                            v1::ListLearnersResponse* response) override {
    Rpc rpc(backend_, context, "ListLearners");
    return rpc.Respond(response, [&] { return LearnerPage(*request); });
  }

 private:
  Backend& backend_;
};

}  // namespace

GrpcService MakeModelService(Backend& backend) {
  const auto service = std::make_shared<ModelService>(backend);
  return {v1::ModelService::service_full_name(), service, [service](CallQueue& queue) {
            Offer(queue, *service, kPredictMethod);
            OfferPredictStream(queue, *service);
          }};
}

}  // namespace fitd
