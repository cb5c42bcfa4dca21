#include "engine/base/wording.h"
#include "engine/registry/records.h"
#include "engine/training/spec/learner_list.h"
#include "server/api/handlers.h"
#include "server/scoring.h"

namespace fitd::api {

// For one file or dataset. gRPC, whose streams may carry many small requests, has its own.
absl::Status PredictStream(ApiCall& call, v1::PredictStreamRequest& request,
                           v1::PredictStreamResponse& /*response*/) {
  PredictSession session(call,
                         [&](const v1::PredictStreamResponse& batch) { return call.Write(batch); });
  const auto take = [&](const v1::PredictStreamRequest& piece) {
    return session.Take(piece, 0, /*is_quick=*/false);
  };
  return request.has_data() ? take(request) : call.ReadChunks(request, take);
}

absl::Status Evaluate(ApiCall& call, const v1::EvaluateRequest& request,
                      v1::EvaluateResponse& response) {
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  return Put(fitd::Evaluate(call, request), response.mutable_evaluation());
}

absl::Status EvaluateStream(ApiCall& call, v1::EvaluateStreamRequest& request,
                            v1::EvaluateStreamResponse& response) {
  FITD_ASSIGN_OR_RETURN(FileEvaluation evaluation, FileEvaluation::Start(call, request));
  FITD_RETURN_IF_ERROR(call.ReadChunks(request, [&](const v1::EvaluateStreamRequest& piece) {
    return evaluation.Take(piece.chunk());
  }));
  return Put(evaluation.Finish(), response.mutable_evaluation());
}

absl::Status ListLearners(ApiCall& /*call*/, const v1::ListLearnersRequest& request,
                          v1::ListLearnersResponse& response) {
  FITD_ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  std::vector<std::string> names;
  for (v1::Learner& learner : DescribeLearners()) {
    names.push_back(learner.name());
    if (learner.name() <= request.page_token()) continue;
    if (!request.name().empty() && learner.name() != request.name()) continue;
    if (response.learners_size() < size) {
      *response.add_learners() = std::move(learner);
    } else {
      response.set_next_page_token(response.learners().rbegin()->name());
    }
  }
  if (request.name().empty() || !response.learners().empty()) return absl::OkStatus();
  return Error(reason::kUnknownLearner, "there is no learner {}; {}", Quote(request.name()),
               Suggest(request.name(), names));
}

}  // namespace fitd::api
