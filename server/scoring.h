// Predict and Evaluate, apart from how their messages travel.
#pragma once

#include <functional>
#include <optional>

#include "engine/evaluation/evaluator.h"
#include "engine/pipeline/predict.h"
#include "engine/registry/registry.h"
#include "engine/table/file_reader.h"

namespace fitd {

absl::Status Predict(Registry& registry, const v1::PredictRequest& request,
                     v1::PredictResponse& response);

absl::StatusOr<v1::Evaluation> Evaluate(Registry& registry, const v1::EvaluateRequest& request);

// One call of PredictStream.
class PredictSession {
 public:
  using Send = std::function<absl::Status(const v1::PredictStreamResponse&)>;

  PredictSession(Registry& registry, Send send) : registry_(registry), send_(std::move(send)) {}

  absl::Status Take(const v1::PredictStreamRequest& request);
  bool is_inside_file() const { return file_.has_value(); }

 private:
  absl::Status TakeChunk(const v1::FileChunk& chunk);
  // `warnings` is given with the last rows of a request or file, and else null.
  absl::Status SendAnswers(const Table& table, bool split, const std::vector<Warning>* warnings);

  Registry& registry_;
  Send send_;
  ModelHandle model_;
  std::optional<Predictor> predictor_;
  std::optional<FileStream> file_;
};

// One call of EvaluateStream.
class FileEvaluation {
 public:
  static absl::StatusOr<FileEvaluation> Start(Registry& registry,
                                              const v1::EvaluateStreamRequest& first);

  absl::Status Take(const v1::FileChunk& chunk);
  absl::StatusOr<v1::Evaluation> Finish() const;

 private:
  FileEvaluation(ModelHandle model, Evaluator evaluator, const ReadOptions& options);

  ModelHandle model_;
  Evaluator evaluator_;
  FileStream file_;
};

}  // namespace fitd
