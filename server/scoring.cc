#include "server/scoring.h"

#include "engine/pipeline/messages.h"

namespace fitd {
namespace {

constexpr size_t kMaxQuickBytes = size_t{64} << 10;
constexpr float kMaxQuickNanoseconds = 500e3;

std::span<const int> AsSpan(const google::protobuf::RepeatedField<int>& outputs) {
  return {outputs.data(), static_cast<size_t>(outputs.size())};
}

absl::StatusOr<Table> Read(Call& call, const v1::Data& data, std::span<const Field> fields,
                           std::vector<Warning>& warnings) {
  FITD_RETURN_IF_ERROR(call.Reach(data));
  return call.registry().datasets.Read(data, fields, warnings);
}

absl::StatusOr<v1::Evaluation> Conclude(const LoadedModel& model, const Evaluator& evaluator,
                                        std::vector<Warning> warnings) {
  FITD_ASSIGN_OR_RETURN(v1::Evaluation evaluation, evaluator.Finish(std::move(warnings)));
  evaluation.set_model(model.name);
  return evaluation;
}

}  // namespace

bool IsQuick(Backend& backend, const std::string& model, size_t request_bytes) {
  if (request_bytes > kMaxQuickBytes) return false;
  const ModelHandle loaded = backend.registry.models.Find(model);
  return loaded && loaded->usage.nanoseconds_per_byte.load(std::memory_order_relaxed) *
                           static_cast<float>(request_bytes) <
                       kMaxQuickNanoseconds;
}

absl::StatusOr<ModelHandle> Resolve(Call& call, const std::string& model) {
  FITD_RETURN_IF_ERROR(call.Reach(model));
  return call.registry().models.Resolve(model);
}

absl::Status Metered(const LoadedModel& model, size_t request_bytes,
                     absl::FunctionRef<absl::StatusOr<size_t>()> predict) {
  const auto start = Deadline::Clock::now();
  const absl::StatusOr<size_t> rows = predict();
  const std::chrono::nanoseconds time = Deadline::Clock::now() - start;
  Usage& usage = model.usage;
  usage.calls.Add(time);
  if (!rows.ok()) {
    ++usage.errors;
    return rows.status();
  }
  usage.rows += *rows;
  if (*rows > 0 && request_bytes > 0) {
    usage.nanoseconds_per_byte.store(
        static_cast<float>(time.count()) / static_cast<float>(request_bytes),
        std::memory_order_relaxed);
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> PredictRows(Call& call, const LoadedModel& model, const v1::Data& data,
                                   std::span<const int> outputs, v1::PredictResponse& response) {
  FITD_ASSIGN_OR_RETURN(const Predictor predictor, Predictor::Create(model.pipeline, outputs));
  std::vector<Warning> warnings;
  FITD_ASSIGN_OR_RETURN(const Table table, Read(call, data, model.pipeline.inputs, warnings));
  response.set_model(model.name);
  AddWarnings(warnings, *response.mutable_warnings());
  FITD_RETURN_IF_ERROR(predictor.Predict(table, Rows::All(table.rows), response, call.deadline()));
  return table.rows;
}

absl::Status Predict(Call& call, const v1::PredictRequest& request, v1::PredictResponse& response) {
  FITD_ASSIGN_OR_RETURN(const ModelHandle model, Resolve(call, request.model()));
  return Metered(*model, request.ByteSizeLong(), [&] {
    return PredictRows(call, *model, request.data(), AsSpan(request.outputs()), response);
  });
}

absl::StatusOr<v1::Evaluation> Evaluate(Call& call, const v1::EvaluateRequest& request) {
  FITD_ASSIGN_OR_RETURN(const ModelHandle model, Resolve(call, request.model()));
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator,
                        Evaluator::Create(model->pipeline, request.decision()));
  std::vector<Warning> warnings;
  FITD_ASSIGN_OR_RETURN(const Table table,
                        Read(call, request.data(), evaluator.fields(), warnings));
  FITD_RETURN_IF_ERROR(evaluator.Add(table, call.deadline()));
  return Conclude(*model, evaluator, std::move(warnings));
}

absl::Status PredictSession::Take(const v1::PredictStreamRequest& request) {
  // A stream may outlast its token.
  FITD_RETURN_IF_ERROR(call_.Admit());
  if (file_ && !request.has_chunk())
    return Error(reason::kBrokenUpload, "rows came before the last chunk of the file");
  if (!file_) {
    FITD_ASSIGN_OR_RETURN(model_, Resolve(call_, request.model()));
    FITD_ASSIGN_OR_RETURN(Predictor predictor,
                          Predictor::Create(model_->pipeline, AsSpan(request.outputs())));
    predictor_.emplace(std::move(predictor));
  }
  return Metered(*model_, /*request_bytes=*/0, [&] {
    return request.has_chunk() ? TakeChunk(request.chunk()) : TakeRows(request.data());
  });
}

absl::StatusOr<size_t> PredictSession::TakeRows(const v1::Data& data) {
  std::vector<Warning> warnings;
  FITD_ASSIGN_OR_RETURN(const Table table, Read(call_, data, model_->pipeline.inputs, warnings));
  FITD_RETURN_IF_ERROR(SendAnswers(table, /*split=*/!data.dataset().empty(), &warnings));
  return table.rows;
}

absl::StatusOr<size_t> PredictSession::TakeChunk(const v1::FileChunk& chunk) {
  if (!file_) {
    FITD_ASSIGN_OR_RETURN(const ReadOptions options, ToReadOptions(chunk.options()));
    file_.emplace(options, model_->pipeline.inputs);
  }
  FITD_ASSIGN_OR_RETURN(const Table table, file_->Add(chunk.content(), chunk.last()));
  if (chunk.last()) {
    const std::vector<Warning> warnings = file_->warnings();
    FITD_RETURN_IF_ERROR(SendAnswers(table, /*split=*/true, &warnings));
    file_.reset();
  } else if (table.rows > 0) {
    FITD_RETURN_IF_ERROR(SendAnswers(table, /*split=*/true, nullptr));
  }
  return table.rows;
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
    FITD_RETURN_IF_ERROR(
        predictor_->Predict(table, Rows::Range(begin, end), batch, call_.deadline()));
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

absl::StatusOr<FileEvaluation> FileEvaluation::Start(Call& call,
                                                     const v1::EvaluateStreamRequest& first) {
  FITD_ASSIGN_OR_RETURN(ModelHandle model, Resolve(call, first.model()));
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(model->pipeline, first.decision()));
  FITD_ASSIGN_OR_RETURN(const ReadOptions options, ToReadOptions(first.chunk().options()));
  return FileEvaluation(std::move(model), std::move(evaluator), options);
}

absl::Status FileEvaluation::Take(const v1::FileChunk& chunk, Deadline deadline) {
  FITD_ASSIGN_OR_RETURN(const Table table, file_.Add(chunk.content(), chunk.last()));
  return evaluator_.Add(table, deadline);
}

absl::StatusOr<v1::Evaluation> FileEvaluation::Finish() const {
  return Conclude(*model_, evaluator_, file_.warnings());
}

}  // namespace fitd
