// Predict and Evaluate, apart from how their messages travel.
#pragma once

#include <functional>
#include <optional>

#include "engine/evaluation/evaluator.h"
#include "engine/table/readers/file_reader.h"
#include "engine/wire/predictions.h"
#include "server/routed_request.h"

namespace fitd {

inline constexpr size_t kMaxQuickBytes = size_t{64} << 10;

// Whether a request for `model` is so quick that it may stay on its network thread: the version is
// loaded, and its last request says that this one takes well under a millisecond.
bool IsQuick(Backend& backend, const std::string& model, size_t request_bytes);

template <typename Request>
bool AsksForExplanation(const Request& request) {
  return std::ranges::count(request.outputs(), v1::OUTPUT_EXPLANATION) > 0;
}

// The same for a request of Predict or PredictStream. The size of a dataset's name or of a gzipped
// file says nothing of the work.
template <typename Request>
bool IsQuick(Backend& backend, const Request& request, size_t request_bytes) {
  const v1::Data& data = request.data();
  return request.has_data() && data.dataset().empty() && !data.has_file() &&
         !AsksForExplanation(request) && IsQuick(backend, request.model(), request_bytes);
}

// The version that the caller may use, held for as long as the result lives.
absl::StatusOr<ModelHandle> Resolve(Call& call, const std::string& model);

// Reads and predicts all of a request's rows.
absl::StatusOr<PredictResult> PredictRows(Call& call, const RoutedRequest& routed,
                                          const TableSource& source, const PredictOptions& options);

absl::Status Predict(Call& call, const v1::PredictRequest& request, size_t request_bytes,
                     v1::PredictResponse& response);

absl::StatusOr<v1::Evaluation> Evaluate(Call& call, const v1::EvaluateRequest& request);

// One call of PredictStream.
class PredictSession {
 public:
  using Send = std::function<absl::Status(v1::PredictStreamResponse)>;

  PredictSession(Call& call, Send send) : call_(call), send_(std::move(send)) {}

  // Unless it `is_quick`, its work takes turns in the pool.
  absl::Status Take(const v1::PredictStreamRequest& request, size_t request_bytes, bool is_quick);
  bool is_inside_file() const { return file_.has_value(); }

 private:
  template <typename Work>
  auto Compute(Work work) {
    return is_quick_ ? work() : call_.InTurn(work);
  }
  // These two return the number of rows.
  absl::StatusOr<size_t> TakeRows(const v1::Data& data);
  absl::StatusOr<size_t> TakeChunk(const v1::FileChunk& chunk);
  // `source` is given with the last rows of a request or file, whose `warnings` are then sent too.
  absl::Status SendPredictions(const Table& table, bool split, const TableSource* source,
                               const std::vector<Warning>& warnings);

  Call& call_;
  Send send_;
  bool is_quick_ = false;
  std::optional<RoutedRequest> routed_;
  v1::Data shadowed_file_;
  std::optional<Predictor> predictor_;
  std::optional<FileStream> file_;
};

// One call of EvaluateStream.
class FileEvaluation {
 public:
  static absl::StatusOr<FileEvaluation> Start(Call& call, const v1::EvaluateStreamRequest& first);

  absl::Status Take(const v1::FileChunk& chunk);
  absl::StatusOr<v1::Evaluation> Finish() const;

 private:
  FileEvaluation(Call& call, ModelHandle model, Evaluator evaluator, const ReadOptions& options);

  Call& call_;
  ModelHandle model_;
  Evaluator evaluator_;
  FileStream file_;
};

}  // namespace fitd
