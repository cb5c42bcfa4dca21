#include "engine/base/wording.h"
#include "engine/jobs/job_queue.h"
#include "engine/pipeline/learner_list.h"
#include "engine/registry/records.h"
#include "fitd/v1/model_service.grpc.pb.h"
#include "server/rpc.h"
#include "server/scoring.h"
#include "server/services.h"

namespace fitd {
namespace {

using grpc::ServerContext;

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

class ModelService final : public v1::ModelService::Service {
 public:
  ModelService(Registry& registry, JobQueue& jobs) : registry_(registry), jobs_(jobs) {}

  grpc::Status Train(ServerContext* context, const v1::TrainRequest* request,
                     v1::TrainResponse* response) override {
    return Answer(response->mutable_job(), [&] { return SubmitAndWait(*context, *request); });
  }

  grpc::Status CrossValidate(ServerContext* context, const v1::CrossValidateRequest* request,
                             v1::CrossValidateResponse* response) override {
    return Answer(response->mutable_job(), [&] { return SubmitAndWait(*context, *request); });
  }

  grpc::Status Predict(ServerContext*, const v1::PredictRequest* request,
                       v1::PredictResponse* response) override {
    return Serve([&] { return fitd::Predict(registry_, *request, *response); });
  }

  grpc::Status PredictStream(ServerContext*,
                             grpc::ServerReaderWriter<v1::PredictStreamResponse,
                                                      v1::PredictStreamRequest>* stream) override {
    return Serve([&] {
      PredictSession session(registry_, [&](const v1::PredictStreamResponse& response) {
        return stream->Write(response) ? absl::OkStatus() : CallerGone();
      });
      for (v1::PredictStreamRequest request; stream->Read(&request);) {
        FITD_RETURN_IF_ERROR(session.Take(request));
      }
      return session.is_inside_file() ? BrokenUpload() : absl::OkStatus();
    });
  }

  grpc::Status Evaluate(ServerContext*, const v1::EvaluateRequest* request,
                        v1::EvaluateResponse* response) override {
    return Answer(response->mutable_evaluation(),
                  [&] { return fitd::Evaluate(registry_, *request); });
  }

  grpc::Status EvaluateStream(ServerContext*, grpc::ServerReader<v1::EvaluateStreamRequest>* reader,
                              v1::EvaluateStreamResponse* response) override {
    return Answer(response->mutable_evaluation(), [&]() -> absl::StatusOr<v1::Evaluation> {
      v1::EvaluateStreamRequest message;
      if (!reader->Read(&message)) return BrokenUpload();
      FITD_ASSIGN_OR_RETURN(FileEvaluation evaluation, FileEvaluation::Start(registry_, message));
      FITD_RETURN_IF_ERROR(ReadChunks(
          *reader, message, [&](const v1::FileChunk& chunk) { return evaluation.Take(chunk); }));
      return evaluation.Finish();
    });
  }

  grpc::Status ListLearners(ServerContext*, const v1::ListLearnersRequest* request,
                            v1::ListLearnersResponse* response) override {
    return Answer(response, [&] { return LearnerPage(*request); });
  }

 private:
  template <typename Request>
  absl::StatusOr<v1::Job> SubmitAndWait(const ServerContext& context, const Request& request) {
    using std::chrono::nanoseconds;
    using std::chrono::seconds;
    constexpr int64_t kYearSeconds = int64_t{365} * 24 * 3600;
    FITD_ASSIGN_OR_RETURN(const v1::Job job, jobs_.Submit(request));
    const nanoseconds wait =
        seconds(std::clamp<int64_t>(request.wait().seconds(), 0, kYearSeconds)) +
        nanoseconds(request.wait().nanos());
    // Answer before the call's own deadline, or the caller would never learn the job's id.
    const nanoseconds left = (context.deadline() - std::chrono::system_clock::now()) / 10 * 9;
    return jobs_.Follow(job.id(), JobBoard::Clock::now() + std::min(wait, left),
                        [&](const v1::Job&) { return !context.IsCancelled(); });
  }

  Registry& registry_;
  JobQueue& jobs_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeModelService(Registry& registry, JobQueue& jobs) {
  return std::make_unique<ModelService>(registry, jobs);
}

}  // namespace fitd
