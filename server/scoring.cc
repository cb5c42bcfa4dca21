#include "server/scoring.h"

#include "engine/pipeline/messages.h"

namespace fitd {
namespace {

std::span<const int> AsSpan(const google::protobuf::RepeatedField<int>& outputs) {
  return {outputs.data(), static_cast<size_t>(outputs.size())};
}

absl::StatusOr<v1::Evaluation> Conclude(const LoadedModel& model, const Evaluator& evaluator,
                                        std::vector<Warning> warnings) {
  FITD_ASSIGN_OR_RETURN(v1::Evaluation evaluation, evaluator.Finish(std::move(warnings)));
  evaluation.set_model(model.name);
  return evaluation;
}

}  // namespace

absl::Status Predict(Registry& registry, const v1::PredictRequest& request,
                     v1::PredictResponse& response) {
  FITD_ASSIGN_OR_RETURN(const ModelHandle model, registry.models.Resolve(request.model()));
  FITD_ASSIGN_OR_RETURN(const Predictor predictor,
                        Predictor::Create(model->pipeline, AsSpan(request.outputs())));
  std::vector<Warning> warnings;
  FITD_ASSIGN_OR_RETURN(const Table table,
                        registry.datasets.Read(request.data(), model->pipeline.inputs, warnings));
  response.set_model(model->name);
  AddWarnings(warnings, *response.mutable_warnings());
  return predictor.Predict(table, Rows::All(table.rows), response);
}

absl::StatusOr<v1::Evaluation> Evaluate(Registry& registry, const v1::EvaluateRequest& request) {
  FITD_ASSIGN_OR_RETURN(const ModelHandle model, registry.models.Resolve(request.model()));
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator,
                        Evaluator::Create(model->pipeline, request.decision()));
  std::vector<Warning> warnings;
  FITD_ASSIGN_OR_RETURN(const Table table,
                        registry.datasets.Read(request.data(), evaluator.fields(), warnings));
  FITD_RETURN_IF_ERROR(evaluator.Add(table));
  return Conclude(*model, evaluator, std::move(warnings));
}

absl::Status PredictSession::Take(const v1::PredictStreamRequest& request) {
  if (file_) {
    if (request.has_chunk()) return TakeChunk(request.chunk());
    return Error(reason::kBrokenUpload, "rows came before the last chunk of the file");
  }
  FITD_ASSIGN_OR_RETURN(model_, registry_.models.Resolve(request.model()));
  const Pipeline& pipeline = model_->pipeline;
  FITD_ASSIGN_OR_RETURN(Predictor predictor,
                        Predictor::Create(pipeline, AsSpan(request.outputs())));
  predictor_.emplace(std::move(predictor));
  if (request.has_chunk()) {
    FITD_ASSIGN_OR_RETURN(const ReadOptions options, ToReadOptions(request.chunk().options()));
    file_.emplace(options, pipeline.inputs);
    return TakeChunk(request.chunk());
  }
  std::vector<Warning> warnings;
  FITD_ASSIGN_OR_RETURN(const Table table,
                        registry_.datasets.Read(request.data(), pipeline.inputs, warnings));
  return SendAnswers(table, /*split=*/!request.data().dataset().empty(), &warnings);
}

absl::Status PredictSession::TakeChunk(const v1::FileChunk& chunk) {
  FITD_ASSIGN_OR_RETURN(const Table table, file_->Add(chunk.content(), chunk.last()));
  if (!chunk.last()) {
    return table.rows == 0 ? absl::OkStatus() : SendAnswers(table, /*split=*/true, nullptr);
  }
  const std::vector<Warning> warnings = file_->warnings();
  FITD_RETURN_IF_ERROR(SendAnswers(table, /*split=*/true, &warnings));
  file_.reset();
  return absl::OkStatus();
}

absl::Status PredictSession::SendAnswers(const Table& table, bool split,
                                         const std::vector<Warning>* warnings) {
  const size_t batch_rows = split ? predictor_->BatchRows() : table.rows;
  size_t begin = 0;
  do {
    const size_t end = std::min(table.rows, begin + batch_rows);
    v1::PredictStreamResponse response;
    v1::PredictResponse& batch = *response.mutable_batch();
    batch.set_model(model_->name);
    FITD_RETURN_IF_ERROR(predictor_->Predict(table, Rows::Range(begin, end), batch));
    if (warnings != nullptr && end == table.rows) {
      response.set_last(true);
      AddWarnings(*warnings, *batch.mutable_warnings());
    }
    FITD_RETURN_IF_ERROR(send_(response));
    begin = end;
  } while (begin < table.rows);
  return absl::OkStatus();
}

FileEvaluation::FileEvaluation(ModelHandle model, Evaluator evaluator, const ReadOptions& options)
    : model_(std::move(model)),
      evaluator_(std::move(evaluator)),
      file_(options, evaluator_.fields()) {}

absl::StatusOr<FileEvaluation> FileEvaluation::Start(Registry& registry,
                                                     const v1::EvaluateStreamRequest& first) {
  FITD_ASSIGN_OR_RETURN(ModelHandle model, registry.models.Resolve(first.model()));
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(model->pipeline, first.decision()));
  FITD_ASSIGN_OR_RETURN(const ReadOptions options, ToReadOptions(first.chunk().options()));
  return FileEvaluation(std::move(model), std::move(evaluator), options);
}

absl::Status FileEvaluation::Take(const v1::FileChunk& chunk) {
  FITD_ASSIGN_OR_RETURN(const Table table, file_.Add(chunk.content(), chunk.last()));
  return evaluator_.Add(table);
}

absl::StatusOr<v1::Evaluation> FileEvaluation::Finish() const {
  return Conclude(*model_, evaluator_, file_.warnings());
}

}  // namespace fitd
