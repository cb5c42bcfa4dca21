#include "engine/runtime/predictor.h"

#include <algorithm>
#include <cmath>

#include "engine/base/cancellation.h"
#include "engine/runtime/outputs/reconstruction.h"

namespace fitd {
namespace {

std::string_view NameOf(Output output) { return kOutputNames[static_cast<size_t>(output)]; }

// What the model computes for an output besides its scores, if anything.
std::optional<AuxiliaryOutput> AuxiliaryOutputOf(const OutputSpec& spec, Output output) {
  if (output == Output::kProbabilities && !spec.is_supervised())
    return AuxiliaryOutput::kMemberships;
  if (output == Output::kReconstruction) return AuxiliaryOutput::kReconstruction;
  if (output == Output::kComponents) return AuxiliaryOutput::kComponents;
  if (output == Output::kNeighbors) return AuxiliaryOutput::kNeighbors;
  return std::nullopt;
}

absl::Status CheckOutput(const Pipeline& pipeline, Output output) {
  const OutputSpec& spec = pipeline.output_spec;
  const ModelGraph& graph = pipeline.graph;
  if (output == Output::kReconstruction) return CheckReconstruction(pipeline);
  if (const auto auxiliary = AuxiliaryOutputOf(spec, output)) {
    if (!graph.AuxiliaryColumns(*auxiliary).empty()) return absl::OkStatus();
    return Error(reason::kInvalidRequest, "a model of {} has no {}", graph.primary().learner,
                 NameOf(output));
  }
  if (output == Output::kProbabilities)
    return AsSupervised(spec.definition())->CheckProbabilities(spec);
  if (output == Output::kEncoded && !graph.features().empty() &&
      graph.features().back().kind >= FeatureKind::kChannel) {
    return Error(reason::kInvalidRequest,
                 "a model of {} reads a sequence, which cannot be returned as a table of features",
                 graph.primary().learner);
  }
  return absl::OkStatus();
}

absl::Status CheckFinite(std::span<const double> values) {
  if (std::ranges::all_of(values, [](double x) { return std::isfinite(x); }))
    return absl::OkStatus();
  return Error(reason::kMalformedValue, "a row holds numbers so large that the output overflows");
}

void AddClassProbabilities(const OutputSpec& spec, std::span<const double> scores,
                           OutputTable& out) {
  out.AddMatrix(NameOf(Output::kProbabilities), "probability_", spec.labels, scores);
}

void AddFeatures(const FeatureSource& source, OutputTable& out) {
  const size_t dense = CountDense(source.features());
  std::vector<std::span<double>> columns;
  for (const FeatureInfo& feature : source.features()) {
    columns.push_back(out.AddNumbers(feature.name));
    if (!feature.sparse)
      source.Read(columns.size() - 1, Rows::All(source.rows()), columns.back().data());
  }
  for (size_t row = 0; row < source.rows(); ++row) {
    for (const auto [index, value] : source.sparse()[row]) columns[dense + index][row] = value;
  }
}

}  // namespace

Predictor::Predictor(const Pipeline& pipeline, const PredictOptions& options)
    : pipeline_(pipeline),
      outputs_(options.outputs),
      continues_on_error_(options.continues_on_error),
      max_cells_(options.max_cells) {
  if (outputs_.empty()) outputs_.push_back(Output::kPrediction);
  // A projection's prediction is its components already.
  if (options.Has(Output::kComponents) && options.Has(Output::kPrediction) &&
      pipeline.graph.AuxiliaryColumns(AuxiliaryOutput::kComponents) ==
          pipeline.output_spec.columns) {
    outputs_.erase(std::ranges::find(outputs_, Output::kComponents));
  }
}

absl::StatusOr<Predictor> Predictor::Create(const Pipeline& pipeline,
                                            const PredictOptions& options) {
  for (const Output output : options.outputs) {
    if (std::ranges::count(options.outputs, output) > 1)
      return Error(reason::kInvalidRequest, "the output {} is asked for twice", NameOf(output));
    FITD_RETURN_IF_ERROR(CheckOutput(pipeline, output));
  }
  Predictor predictor(pipeline, options);
  if (options.Has(Output::kExplanation)) {
    FITD_ASSIGN_OR_RETURN(predictor.explanation_, DescribeExplanation(pipeline));
  }
  if (options.interval) {
    FITD_ASSIGN_OR_RETURN(predictor.error_bounds_,
                          pipeline.held_out_errors.Bounds(pipeline.output_spec, *options.interval));
  }
  if (!options.keep_columns.empty()) {
    FITD_ASSIGN_OR_RETURN(predictor.kept_,
                          KeptColumns::Find(pipeline.inputs, options.keep_columns));
  }
  return predictor;
}

size_t Predictor::CellsPerRow() const {
  size_t cells = pipeline_.output_spec.outputs() * (error_bounds_.empty() ? 1 : 3);
  cells += kept_.size() * 4;  // As long as a UUID.
  if (explanation_) cells += ExplanationCellsPerRow(pipeline_);
  for (const Output output : outputs_) {
    if (output == Output::kEncoded) cells += pipeline_.graph.features().size();
    if (const auto auxiliary = AuxiliaryOutputOf(pipeline_.output_spec, output))
      cells += pipeline_.graph.AuxiliaryColumns(*auxiliary).size();
  }
  return cells;
}

size_t Predictor::BatchRows() const {
  size_t longest_label = 0;
  for (const std::string& label : pipeline_.output_spec.labels)
    longest_label = std::max(longest_label, label.size());
  const size_t rows = (size_t{1} << 20) / (CellsPerRow() * sizeof(double) + longest_label) + 1;
  return explanation_ ? std::min<size_t>(rows, explanation_->budget > 0 ? 32 : 512) : rows;
}

absl::Status Predictor::AddOutput(Output output, const Table& table, Rows rows, Deadline deadline,
                                  PredictResult& result) const {
  const OutputSpec& spec = pipeline_.output_spec;
  const ModelGraph& graph = pipeline_.graph;
  OutputTable& out = result.table;
  if (const auto auxiliary = AuxiliaryOutputOf(spec, output)) {
    return RunCancellable(deadline, [&] {
      const std::vector<double> values = graph.ScoreAuxiliary(*auxiliary, table, rows);
      FITD_RETURN_IF_ERROR(CheckFinite(values));
      output == Output::kReconstruction
          ? AddReconstruction(pipeline_, values, out)
          : out.AddMatrix(NameOf(output), "", graph.AuxiliaryColumns(*auxiliary), values);
      return absl::OkStatus();
    });
  }
  if (output == Output::kPrediction) {
    spec.definition().AddPrediction(spec, result.scores, out);
  } else if (output == Output::kProbabilities) {
    AddClassProbabilities(spec, result.scores, out);
  } else if (output == Output::kEncoded) {
    AddFeatures(PreprocessedRows(graph.primary().preprocessor, table, rows).source(), out);
  } else {
    const size_t first = out.columns.size();
    FITD_RETURN_IF_ERROR(AddExplanations(pipeline_, table, rows, result.scores, deadline, out));
    for (const OutputColumn& column : std::span(out.columns).subspan(first))
      FITD_RETURN_IF_ERROR(CheckFinite(column.numbers));
  }
  return absl::OkStatus();
}

absl::StatusOr<PredictResult> Predictor::Predict(const Table& table, Rows rows,
                                                 Deadline deadline) const {
  if (rows.size() * CellsPerRow() > max_cells_) {
    return Error(reason::kLimitExceeded,
                 "the output for {} rows would pass the limit of {} values; use PredictStream, or "
                 "send fewer rows",
                 rows.size(), max_cells_);
  }
  PredictResult result{.table = {rows.size()}, .explanation = explanation_};
  FITD_RETURN_IF_ERROR(kept_.Add(table, rows, result.table));
  FITD_RETURN_IF_ERROR(continues_on_error_ ? AddOutputsAroundErrors(table, rows, deadline, result)
                                           : AddOutputs(table, rows, deadline, result));
  FITD_RETURN_IF_ERROR(kept_.CheckDistinct(result.table));
  return result;
}

absl::Status Predictor::AddOutputs(const Table& table, Rows rows, Deadline deadline,
                                   PredictResult& result) const {
  const OutputSpec& spec = pipeline_.output_spec;
  FITD_ASSIGN_OR_RETURN(result.scores, pipeline_.Score(table, rows, &result.counts, deadline));
  for (const Output output : outputs_)
    FITD_RETURN_IF_ERROR(AddOutput(output, table, rows, deadline, result));
  if (!error_bounds_.empty()) {
    FITD_ASSIGN_OR_RETURN(
        std::vector<double> bounds,
        pipeline_.held_out_errors.scale.Of(pipeline_.inputs, table, rows, result.scores, deadline));
    for (size_t i = 0; i < bounds.size(); ++i) bounds[i] *= error_bounds_[i % error_bounds_.size()];
    AsSupervised(spec.definition())->AddIntervals(spec, bounds, result.scores, result.table);
  }
  for (size_t i = 0; i < result.counts.size(); ++i) {
    const auto [missing, unseen] = result.counts[i];
    if (missing + unseen == 0) continue;
    InputCounts& input =
        result.inputs.emplace_back(InputCounts{pipeline_.inputs[i].name, missing, unseen});
    if (unseen > 0) pipeline_.graph.NameUnseen(i, table, rows, input.unseen_values);
  }
  return absl::OkStatus();
}

absl::Status Predictor::FindUnpredictable(const Table& table, std::span<const RowIndex> rows,
                                          Deadline deadline,
                                          std::map<size_t, absl::Status>& errors) const {
  PredictResult trial{.table = {rows.size()}};
  absl::Status status = AddOutputs(table, Rows::Ascending(rows), deadline, trial);
  if (ReasonOf(status) != reason::kMalformedValue.name || rows.empty()) return status;
  if (rows.size() == 1) {
    errors[rows[0]] = status;
    return absl::OkStatus();
  }
  FITD_RETURN_IF_ERROR(FindUnpredictable(table, rows.first(rows.size() / 2), deadline, errors));
  return FindUnpredictable(table, rows.subspan(rows.size() / 2), deadline, errors);
}

absl::Status Predictor::AddOutputsAroundErrors(const Table& table, Rows rows, Deadline deadline,
                                               PredictResult& result) const {
  std::map<size_t, absl::Status> errors;
  std::vector<RowIndex> good;
  rows.ForEach([&](size_t, size_t row) {
    const auto error = std::ranges::lower_bound(table.errors, row, {}, &RowError::row);
    error != table.errors.end() && error->row == row ? void(errors[row] = error->status)
                                                     : good.push_back(row);
  });
  PredictResult own{.table = {good.size()}};
  if (!AddOutputs(table, Rows::Ascending(good), deadline, own).ok()) {
    FITD_RETURN_IF_ERROR(FindUnpredictable(table, good, deadline, errors));
    std::erase_if(good, [&](RowIndex row) { return errors.contains(row); });
    own = {.table = {good.size()}};
    FITD_RETURN_IF_ERROR(AddOutputs(table, Rows::Ascending(good), deadline, own));
  }
  std::vector<size_t> places;
  std::vector<std::string> messages(rows.size());
  rows.ForEach([&](size_t i, size_t row) {
    const auto error = errors.find(row);
    error == errors.end() ? places.push_back(i) : void(messages[i] = MessageOf(error->second));
  });
  result.table.AddSpread(std::move(own.table), places);
  if (std::ranges::count(std::span(result.table.columns).subspan(kept_.size()), "error",
                         &OutputColumn::name) > 0)
    return Error(reason::kInvalidRequest,
                 R"(the output has a column "error" of its own, so it cannot list errors too)");
  std::ranges::move(messages, result.table.AddTexts("error").begin());
  result.inputs = std::move(own.inputs);
  result.scores = std::move(own.scores);
  result.counts = std::move(own.counts);
  result.scored_rows = std::move(good);
  return absl::OkStatus();
}

bool HasProbabilities(const Pipeline& pipeline) {
  const auto auxiliary = AuxiliaryOutputOf(pipeline.output_spec, Output::kProbabilities);
  return auxiliary ? !pipeline.graph.AuxiliaryColumns(*auxiliary).empty()
                   : pipeline.output_spec.predicts_probabilities();
}

OutputTable DescribeOutputs(const Pipeline& pipeline) {
  OutputTable out = PredictionColumns(pipeline.output_spec, {});
  if (const auto auxiliary = AuxiliaryOutputOf(pipeline.output_spec, Output::kProbabilities))
    out.AddMatrix(NameOf(Output::kProbabilities), "", pipeline.graph.AuxiliaryColumns(*auxiliary),
                  {});
  return out;
}

OutputTable PredictionColumns(const OutputSpec& spec, std::span<const double> scores) {
  OutputTable out{scores.size() / spec.outputs()};
  spec.definition().AddPrediction(spec, scores, out);
  if (spec.predicts_probabilities()) AddClassProbabilities(spec, scores, out);
  return out;
}

}  // namespace fitd
