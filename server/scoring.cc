#include "server/scoring.h"

#include "engine/base/cancellation.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr float kMaxQuickNanoseconds = 500e3;

absl::StatusOr<Table> Read(const Call& call, const TableSource& source,
                           std::span<const Field> fields, RowPolicy policy,
                           std::vector<Warning>& warnings) {
  return RunCancellable(call.deadline(), [&] { return source.Read(fields, policy, warnings); });
}

absl::Status AddChunk(const Call& call, const v1::FileChunk& chunk, FileStream& file,
                      FileStream::Take take) {
  return RunCancellable(call.deadline(),
                        [&] { return file.Add(chunk.content(), chunk.last(), take); });
}

absl::StatusOr<Table> ReadToPredict(const Call& call, const TableSource& source,
                                    const RoutedRequest& routed, const Predictor& predictor,
                                    std::vector<Warning>& warnings) {
  if (!source.has_column_names() && !predictor.needs_only_inputs()) {
    return Error(reason::kInvalidRequest,
                 "a matrix without column_names has only the inputs, so no other can be kept");
  }
  const auto read = [&](std::span<const Field> fields) {
    return Read(call, source, fields, predictor.policy(), warnings);
  };
  if (!source.has_column_names()) return read(routed.model().pipeline.inputs);
  return routed.log() == nullptr ? read(predictor.fields())
                                 : read(WithKey(predictor.fields(), *routed.log()));
}

void PutResponse(const LoadedModel& model, PredictResult result, v1::PredictResponse& response) {
  response.set_model(model.name);
  response.set_model_id(model.id);
  PutResult(std::move(result), response);
}

void PutLabels(const LoadedModel& model, v1::PredictResponse& response) {
  const OutputSpec& spec = model.pipeline.output_spec;
  if (spec.needs_target())
    response.mutable_labels()->Assign(spec.labels.begin(), spec.labels.end());
}

// The other outputs tell of the training data: its words and categories, its typical values, or
// where its rows lie.
bool ShowsOnlyOwnRows(Output output) {
  return output != Output::kEncoded && output != Output::kReconstruction &&
         output != Output::kNeighbors;
}

absl::StatusOr<Predictor> PredictorFor(const Call& call, const Pipeline& pipeline,
                                       const PredictOptions& options) {
  if (call.role() >= Role::kTrain || std::ranges::all_of(options.outputs, ShowsOnlyOwnRows))
    return Predictor::Create(pipeline, options);
  return Error(reason::kNotAllowed,
               "encoded features, reconstructions and neighbours reveal the training data, so they "
               "need the role train");
}

absl::StatusOr<v1::Evaluation> Conclude(Call& call, const LoadedModel& model,
                                        const Evaluator& evaluator, std::vector<Warning> warnings) {
  FITD_ASSIGN_OR_RETURN(v1::Evaluation evaluation,
                        evaluator.Finish(std::move(warnings), call.deadline()));
  evaluation.set_model(model.name);
  evaluation.set_model_id(model.id);
  return evaluation;
}

absl::Status AddRows(Call& call, const Table& table, Evaluator& evaluator) {
  FITD_RETURN_IF_ERROR(call.Reserve(table.rows * evaluator.bytes_per_row()));
  return evaluator.Add(table, call.deadline());
}

}  // namespace

bool IsQuick(Backend& backend, const std::string& model, size_t request_bytes) {
  if (request_bytes > kMaxQuickBytes) return false;
  const auto is_quick = [&](const LoadedModel& version) {
    return version.usage.nanoseconds_per_byte.load(std::memory_order_relaxed) *
               static_cast<float>(request_bytes) <
           kMaxQuickNanoseconds;
  };
  const Route route = backend.registry.models.Find(model);
  return route.model && is_quick(*route.model) &&
         (!route.candidate || route.is_shadow || is_quick(*route.candidate));
}

absl::StatusOr<ModelHandle> Resolve(Call& call, const std::string& model) {
  FITD_RETURN_IF_ERROR(call.Authorize(model));
  FITD_ASSIGN_OR_RETURN(ModelHandle loaded, call.registry().models.Resolve(model));
  call.set_model_id(loaded->id);
  return loaded;
}

absl::StatusOr<PredictResult> PredictRows(Call& call, const RoutedRequest& routed,
                                          const TableSource& source,
                                          const PredictOptions& options) {
  const Pipeline& pipeline = routed.model().pipeline;
  FITD_ASSIGN_OR_RETURN(const Predictor predictor, PredictorFor(call, pipeline, options));
  std::vector<Warning> warnings;
  FITD_ASSIGN_OR_RETURN(const Table table,
                        ReadToPredict(call, source, routed, predictor, warnings));
  absl::StatusOr<PredictResult> result =
      routed.Predict(predictor, table, Rows::All(table.rows), &source, call.deadline());
  if (result.ok()) result->warnings = std::move(warnings);
  return result;
}

absl::Status Predict(Call& call, const v1::PredictRequest& request, size_t request_bytes,
                     v1::PredictResponse& response) {
  FITD_ASSIGN_OR_RETURN(
      const RoutedRequest routed,
      RoutedRequest::Start(call, request.model(), request.routing_key(), request.skip_drift()));
  return routed.Metered(
      AsksForExplanation(request) ? 0 : request_bytes, [&]() -> absl::StatusOr<size_t> {
        FITD_ASSIGN_OR_RETURN(const PredictOptions options, ToPredictOptions(request));
        FITD_RETURN_IF_ERROR(call.Authorize(request.data()));
        FITD_ASSIGN_OR_RETURN(
            PredictResult result,
            PredictRows(call, routed, RequestData(call.registry().datasets, request.data()),
                        options));
        const size_t rows = result.table.rows;
        PutResponse(routed.model(), std::move(result), response);
        if (request.data().has_file() || !request.data().dataset().empty())
          PutLabels(routed.model(), response);
        return rows;
      });
}

absl::StatusOr<v1::Evaluation> Evaluate(Call& call, const v1::EvaluateRequest& request) {
  FITD_ASSIGN_OR_RETURN(const ModelHandle model, Resolve(call, request.model()));
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(model->pipeline, request.decision(),
                                                               request.inspection()));
  FITD_RETURN_IF_ERROR(call.Authorize(request.data()));
  return call.InTurn([&]() -> absl::StatusOr<v1::Evaluation> {
    std::vector<Warning> warnings;
    FITD_ASSIGN_OR_RETURN(const Table table,
                          Read(call, RequestData(call.registry().datasets, request.data()),
                               evaluator.fields(), RowPolicy::kSkipEmpty, warnings));
    FITD_RETURN_IF_ERROR(AddRows(call, table, evaluator));
    return Conclude(call, *model, evaluator, std::move(warnings));
  });
}

absl::Status PredictSession::Take(const v1::PredictStreamRequest& request, size_t request_bytes,
                                  bool is_quick) {
  is_quick_ = is_quick;
  // A stream may outlast its token.
  FITD_RETURN_IF_ERROR(call_.Admit());
  if (file_ && !request.has_chunk())
    return Error(reason::kBrokenUpload, "rows came before the last chunk of the file");
  if (!file_) {
    FITD_ASSIGN_OR_RETURN(
        routed_,
        RoutedRequest::Start(call_, request.model(), request.routing_key(), request.skip_drift()));
    FITD_ASSIGN_OR_RETURN(const PredictOptions options, ToPredictOptions(request));
    FITD_ASSIGN_OR_RETURN(Predictor predictor,
                          PredictorFor(call_, routed_->model().pipeline, options));
    predictor_.emplace(std::move(predictor));
  }
  return routed_->Metered(
      request.has_chunk() || AsksForExplanation(request) ? 0 : request_bytes,
      [&] { return request.has_chunk() ? TakeChunk(request.chunk()) : TakeRows(request.data()); });
}

absl::StatusOr<size_t> PredictSession::TakeRows(const v1::Data& data) {
  FITD_RETURN_IF_ERROR(call_.Authorize(data));
  const RequestData source(call_.registry().datasets, data);
  std::vector<Warning> warnings;
  FITD_ASSIGN_OR_RETURN(const Table table, Compute([&] {
                          return ReadToPredict(call_, source, *routed_, *predictor_, warnings);
                        }));
  FITD_RETURN_IF_ERROR(
      SendPredictions(table, /*split=*/!data.dataset().empty(), &source, warnings));
  return table.rows;
}

absl::StatusOr<size_t> PredictSession::TakeChunk(const v1::FileChunk& chunk) {
  if (!file_) {
    FITD_ASSIGN_OR_RETURN(const ReadOptions options, ToReadOptions(chunk.options()));
    const std::span<const Field> fields = predictor_->fields();
    file_.emplace(options,
                  routed_->log() == nullptr ? std::vector(fields.begin(), fields.end())
                                            : WithKey(fields, *routed_->log()),
                  predictor_->policy());
    *shadowed_file_.mutable_file()->mutable_options() = chunk.options();
  }
  if (std::string& kept = *shadowed_file_.mutable_file()->mutable_content();
      routed_->is_shadowed() && kept.size() <= RoutedRequest::kMaxShadowedBytes) {
    kept += chunk.content();
  }
  size_t rows = 0;
  const auto predict = [&](const Table& table, bool last) {
    rows += table.rows;
    const RequestData source(call_.registry().datasets, shadowed_file_);
    return SendPredictions(table, /*split=*/true, last ? &source : nullptr,
                           last ? file_->warnings() : std::vector<Warning>());
  };
  FITD_RETURN_IF_ERROR(AddChunk(call_, chunk, *file_, predict));
  if (chunk.last()) {
    file_.reset();
    shadowed_file_ = {};
  }
  return rows;
}

absl::Status PredictSession::SendPredictions(const Table& table, bool split,
                                             const TableSource* source,
                                             const std::vector<Warning>& warnings) {
  const size_t batch_rows = split ? predictor_->BatchRows() : table.rows;
  size_t begin = 0;
  do {
    const size_t end = std::min(table.rows, begin + batch_rows);
    v1::PredictStreamResponse response;
    response.set_last(source != nullptr && end == table.rows);
    FITD_RETURN_IF_ERROR(Compute([&] {
      FITD_ASSIGN_OR_RETURN(PredictResult result,
                            routed_->Predict(*predictor_, table, Rows::Range(begin, end),
                                             response.last() ? source : nullptr, call_.deadline()));
      if (response.last()) result.warnings = warnings;
      PutResponse(routed_->model(), std::move(result), *response.mutable_batch());
      if (split && response.last()) PutLabels(routed_->model(), *response.mutable_batch());
      return absl::OkStatus();
    }));
    FITD_RETURN_IF_ERROR(send_(std::move(response)));
    begin = end;
  } while (begin < table.rows);
  return absl::OkStatus();
}

FileEvaluation::FileEvaluation(Call& call, ModelHandle model, Evaluator evaluator,
                               const ReadOptions& options)
    : call_(call),
      model_(std::move(model)),
      evaluator_(std::move(evaluator)),
      file_(options, evaluator_.fields()) {}

absl::StatusOr<FileEvaluation> FileEvaluation::Start(Call& call,
                                                     const v1::EvaluateStreamRequest& first) {
  FITD_ASSIGN_OR_RETURN(ModelHandle model, Resolve(call, first.model()));
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator,
                        Evaluator::Create(model->pipeline, first.decision(), first.inspection()));
  FITD_ASSIGN_OR_RETURN(const ReadOptions options, ToReadOptions(first.chunk().options()));
  return FileEvaluation(call, std::move(model), std::move(evaluator), options);
}

absl::Status FileEvaluation::Take(const v1::FileChunk& chunk) {
  return call_.InTurn([&] {
    return AddChunk(call_, chunk, file_, [&](const Table& table, bool /*last*/) {
      return AddRows(call_, table, evaluator_);
    });
  });
}

absl::StatusOr<v1::Evaluation> FileEvaluation::Finish() const {
  return call_.InTurn([&] { return Conclude(call_, *model_, evaluator_, file_.warnings()); });
}

}  // namespace fitd
