#include <cstring>

#include "engine/embedded/handles.h"
#include "engine/embedded/row_reader.h"
#include "engine/embedded/threads.h"
#include "engine/table/readers/arrow_file.h"
#include "engine/table/readers/file_reader.h"

namespace fitd {
namespace {

// In the order of fitctl's columns.
constexpr Output kOutputOrder[] = {
    Output::kPrediction,  Output::kEncoded,    Output::kReconstruction, Output::kProbabilities,
    Output::kExplanation, Output::kComponents, Output::kNeighbors};
static_assert(FITD_EXPLANATION == 1 << static_cast<int>(Output::kExplanation) &&
              std::size(kOutputOrder) == std::size(kOutputNames));

// A program that was built with a later release may pass more fields, as long as it sets none.
absl::StatusOr<fitd_options> Completed(const fitd_options* given) {
  if (given == nullptr) return fitd_options{};
  if (given->size < sizeof(fitd_options))
    return Error(reason::kInvalidRequest, "the options' size must be sizeof(fitd_options), not {}",
                 given->size);
  const std::string_view bytes(reinterpret_cast<const char*>(given), given->size);
  if (bytes.find_first_not_of('\0', sizeof(fitd_options)) == std::string_view::npos &&
      given->outputs >> std::size(kOutputOrder) == 0)
    return *given;
  return Error(reason::kInvalidRequest, "the options ask for something that this release lacks");
}

absl::StatusOr<Predictor> PredictorFor(const fitd_model& model, const fitd_options& given) {
  PredictOptions options{.continues_on_error = given.continue_on_error != 0, .max_cells = SIZE_MAX};
  for (const Output output : kOutputOrder) {
    if ((given.outputs >> static_cast<int>(output) & 1) != 0) options.outputs.push_back(output);
  }
  if (given.interval != 0) options.interval = given.interval;
  for (size_t i = 0; i < given.keep_column_count; ++i) {
    FITD_RETURN_IF_ERROR(CheckNotNull(given.keep_columns));
    FITD_RETURN_IF_ERROR(CheckNotNull(given.keep_columns[i]));
    options.keep_columns.emplace_back(given.keep_columns[i]);
  }
  return Predictor::Create(model.pipeline, options);
}

absl::StatusOr<ReadOptions> ReadOptionsOf(const fitd_options& given) {
  const auto text = [](const char* own) { return own == nullptr ? "" : own; };
  return ParseReadOptions(
      {text(given.separator), text(given.decimal_mark), text(given.encoding),
       text(given.date_order), given.header == 0 ? std::nullopt : std::optional(given.header > 0),
       given.footer_lines == nullptr ? std::nullopt : std::optional<size_t>(*given.footer_lines)});
}

// What the three kinds of call share. `work` gets the options and their predictor.
template <typename Work>
fitd_error* WithPredictor(const fitd_model* model, const fitd_options* given, Work work) {
  return Guarded([&]() -> absl::Status {
    FITD_RETURN_IF_ERROR(CheckNotNull(model));
    FITD_ASSIGN_OR_RETURN(const fitd_options options, Completed(given));
    FITD_ASSIGN_OR_RETURN(const Predictor predictor, PredictorFor(*model, options));
    const ThreadAllowance threads(options.threads);
    return work(options, predictor);
  });
}

absl::Status PredictAll(const Predictor& predictor, const Table& table, fitd_result*& result) {
  FITD_ASSIGN_OR_RETURN(PredictResult predicted, predictor.Predict(table, Rows::All(table.rows)));
  result = NewResult(std::move(predicted));
  return absl::OkStatus();
}

absl::Status Stopped() { return Error(reason::kCallCancelled, "a callback has stopped the call"); }

absl::Status PredictFile(const Predictor& predictor, const ReadOptions& options,
                         absl::FunctionRef<ptrdiff_t(std::span<char>)> read,
                         absl::FunctionRef<int(fitd_result*)> take) {
  FileStream file(options, {predictor.fields().begin(), predictor.fields().end()},
                  predictor.policy());
  const auto predict = [&](const Table& table, bool last) -> absl::Status {
    size_t begin = 0;
    do {
      const size_t end = std::min(table.rows, begin + predictor.BatchRows());
      FITD_ASSIGN_OR_RETURN(PredictResult result,
                            predictor.Predict(table, Rows::Range(begin, end)));
      if (last && end == table.rows) result.warnings = file.warnings();
      if (take(NewResult(std::move(result))) < 0) return Stopped();
      begin = end;
    } while (begin < table.rows);
    return absl::OkStatus();
  };
  std::vector<char> buffer(size_t{1} << 20);
  for (ptrdiff_t count = 1; count > 0;) {
    count = read(buffer);
    if (count < 0 || count > std::ssize(buffer)) return Stopped();
    FITD_RETURN_IF_ERROR(
        file.Add({buffer.data(), static_cast<size_t>(count)}, count == 0, predict));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace fitd

fitd_error* fitd_score_row(const fitd_model* model, const fitd_cell* cells, size_t cell_count,
                           double* scores, size_t score_count, int32_t* label) {
  return fitd::Guarded([&]() -> absl::Status {
    FITD_RETURN_IF_ERROR(fitd::CheckNotNull(model, cells, scores));
    const fitd::Pipeline& pipeline = model->pipeline;
    const fitd::OutputSpec& spec = pipeline.output_spec;
    if (score_count != spec.outputs()) {
      return fitd::Error(fitd::reason::kInvalidRequest, "the model gives {} scores, not {}",
                         spec.outputs(), score_count);
    }
    thread_local fitd::RowReader row;
    FITD_RETURN_IF_ERROR(row.Read(pipeline.inputs, {cells, cell_count}));
    FITD_RETURN_IF_ERROR(
        pipeline.ScoreInto({scores, score_count}, row.table(), fitd::Rows::All(1)));
    if (label != nullptr)
      *label =
          spec.needs_target() && !spec.labels.empty() ? spec.Decide({scores, score_count}) : -1;
    return absl::OkStatus();
  });
}

fitd_error* fitd_predict_row(const fitd_model* model, const fitd_options* options,
                             const fitd_cell* cells, size_t cell_count, fitd_result** result) {
  if (result != nullptr) *result = nullptr;
  return fitd::WithPredictor(
      model, options, [&](const fitd_options& own, const fitd::Predictor& predictor) {
        FITD_RETURN_IF_ERROR(fitd::CheckNotNull(cells, result));
        if (own.keep_column_count > 0)
          return fitd::Error(fitd::reason::kInvalidRequest,
                             "keep_columns is for batches and files, not for one row");
        fitd::RowReader row;
        FITD_RETURN_IF_ERROR(
            row.Read(model->pipeline.inputs, {cells, cell_count}, own.continue_on_error != 0));
        return fitd::PredictAll(predictor, row.table(), *result);
      });
}

fitd_error* fitd_predict_arrow(const fitd_model* model, const fitd_options* options,
                               const ArrowSchema* schema, const ArrowArray* batch,
                               fitd_result** result) {
  if (result != nullptr) *result = nullptr;
  return fitd::WithPredictor(
      model, options,
      [&](const fitd_options& own, const fitd::Predictor& predictor) -> absl::Status {
        FITD_RETURN_IF_ERROR(fitd::CheckNotNull(schema, batch, result));
        FITD_ASSIGN_OR_RETURN(const fitd::ReadOptions read_options, fitd::ReadOptionsOf(own));
        FITD_ASSIGN_OR_RETURN(const fitd::Table table,
                              fitd::ReadArrowBatch(*schema, *batch, read_options,
                                                   predictor.fields(), predictor.policy()));
        return fitd::PredictAll(predictor, table, *result);
      });
}

fitd_error* fitd_predict_file(const fitd_model* model, const fitd_options* options,
                              ptrdiff_t (*read)(void* context, char* buffer, size_t size),
                              int (*take)(void* context, fitd_result* result), void* context) {
  return fitd::WithPredictor(
      model, options,
      [&](const fitd_options& own, const fitd::Predictor& predictor) -> absl::Status {
        FITD_RETURN_IF_ERROR(fitd::CheckNotNull(read, take));
        FITD_ASSIGN_OR_RETURN(const fitd::ReadOptions read_options, fitd::ReadOptionsOf(own));
        return fitd::PredictFile(
            predictor, read_options,
            [&](std::span<char> buffer) { return read(context, buffer.data(), buffer.size()); },
            [&](fitd_result* result) { return take(context, result); });
      });
}
