#include "engine/pipeline/predict.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "engine/base/cancellation.h"
#include "engine/base/wording.h"
#include "engine/pipeline/drift.h"
#include "engine/pipeline/explanation.h"
#include "engine/pipeline/messages.h"
#include "engine/pipeline/reconstruction.h"

namespace fitd {
namespace {

// One column for each output, named by `prefix` and its entry in `names`.
void AddScores(std::string_view prefix, std::span<const std::string> names,
               std::span<const double> scores, v1::Table& table) {
  for (size_t k = 0; k < names.size(); ++k) {
    const std::span<double> column =
        AddNumbers(std::string(prefix) + names[k], scores.size() / names.size(), table);
    for (size_t row = 0; row < column.size(); ++row) column[row] = scores[row * names.size() + k];
  }
}

void AddPrediction(const OutputSpec& output_spec, std::span<const double> scores,
                   v1::Table& table) {
  const size_t outputs = output_spec.outputs();
  if (IsUnsupervised(output_spec.task)) {
    const int first = table.columns_size();
    AddScores("", output_spec.columns, scores, table);
    if (output_spec.task != Task::kOutliers) return;
    v1::Column& verdicts = *table.mutable_columns(first);
    for (const double flag : verdicts.numbers()) verdicts.add_strings(VerdictName(flag));
    verdicts.clear_numbers();
  } else if (output_spec.task != Task::kRegression) {
    v1::Column& column = *table.add_columns();
    column.set_name("prediction");
    column.mutable_strings()->Reserve(static_cast<int>(scores.size() / outputs));
    for (size_t at = 0; at < scores.size(); at += outputs) {
      column.add_strings(output_spec.labels[output_spec.Decide(scores.subspan(at, outputs))]);
    }
    if (output_spec.task == Task::kPolicy) AddScores("value_", output_spec.labels, scores, table);
  } else if (outputs == 1) {
    std::copy(scores.begin(), scores.end(), AddNumbers("prediction", scores.size(), table).begin());
  } else {
    AddScores("prediction_", output_spec.targets, scores, table);
  }
}

void AddFeatures(const FeatureSource& source, v1::Table& table) {
  const size_t dense = CountDense(source.features());
  std::vector<std::span<double>> columns;
  for (const FeatureInfo& feature : source.features()) {
    columns.push_back(AddNumbers(feature.name, source.rows(), table));
    if (!feature.sparse)
      source.Read(columns.size() - 1, Rows::All(source.rows()), columns.back().data());
  }
  for (size_t row = 0; row < source.rows(); ++row) {
    for (const auto [index, value] : source.sparse()[row]) columns[dense + index][row] = value;
  }
}

std::optional<AuxiliaryOutput> AuxiliaryOutputOf(const OutputSpec& output_spec, int output) {
  if (output == v1::OUTPUT_PROBABILITIES && !IsSupervised(output_spec.task))
    return AuxiliaryOutput::kMemberships;
  if (output == v1::OUTPUT_RECONSTRUCTION) return AuxiliaryOutput::kReconstruction;
  if (output == v1::OUTPUT_COMPONENTS) return AuxiliaryOutput::kComponents;
  if (output == v1::OUTPUT_NEIGHBORS) return AuxiliaryOutput::kNeighbors;
  return std::nullopt;
}

absl::Status CheckOutput(const Pipeline& pipeline, int output) {
  const Pipeline::Member& member = pipeline.members.front();
  if (output == v1::OUTPUT_ENCODED && !member.features().empty() &&
      member.features().back().kind >= FeatureKind::kChannel) {
    return Error(reason::kInvalidRequest,
                 "a model of {} reads a sequence, which is no table of features", member.learner);
  }
  if (output == v1::OUTPUT_RECONSTRUCTION) return CheckReconstruction(pipeline);
  if (const auto auxiliary = AuxiliaryOutputOf(pipeline.output_spec, output);
      auxiliary && member.model->AuxiliaryColumns(*auxiliary).empty()) {
    return Error(reason::kInvalidRequest, "a model of {} has no {}", member.learner,
                 auxiliary == AuxiliaryOutput::kComponents  ? "components"
                 : auxiliary == AuxiliaryOutput::kNeighbors ? "neighbors"
                                                            : "probabilities");
  }
  if (output != v1::OUTPUT_PROBABILITIES || !IsSupervised(pipeline.output_spec.task))
    return absl::OkStatus();
  if (!pipeline.output_spec.classifies()) {
    return Error(reason::kInvalidRequest,
                 "the model predicts {} as a number, so it has no probabilities",
                 QuoteAll(pipeline.output_spec.targets));
  }
  return pipeline.output_spec.has_probabilities
             ? absl::OkStatus()
             : MakeError(reason::kInvalidRequest, kNoProbabilities);
}

absl::Status CheckFinite(std::span<const double> values) {
  if (std::ranges::all_of(values, [](double x) { return std::isfinite(x); }))
    return absl::OkStatus();
  return Error(reason::kMalformedValue, "a row holds numbers so large that the answer overflows");
}

}  // namespace

absl::StatusOr<ServedScores> ScoreToServe(const Pipeline& pipeline, const Table& table, Rows rows,
                                          size_t cells_per_row, Deadline deadline,
                                          SumAccumulator* traffic) {
  if (rows.size() * cells_per_row > kMaxResponseCells) {
    return Error(reason::kLimitExceeded,
                 "the answer for {} rows would pass the limit of {} values; use PredictStream, or "
                 "send fewer rows",
                 rows.size(), kMaxResponseCells);
  }
  ServedScores served;
  FITD_ASSIGN_OR_RETURN(served.scores, pipeline.Score(table, rows, &served.counts, deadline));
  if (traffic != nullptr && pipeline.drift)
    pipeline.drift->Observe(pipeline.output_spec, table, rows, served.scores, served.counts,
                            *traffic);
  return served;
}

absl::StatusOr<std::vector<double>> DetailToServe(const Pipeline& pipeline,
                                                  AuxiliaryOutput auxiliary, const Table& table,
                                                  Rows rows, Deadline deadline) {
  return RunCancellable(deadline, [&]() -> absl::StatusOr<std::vector<double>> {
    std::vector<double> values = pipeline.ScoreAuxiliary(auxiliary, table, rows);
    FITD_RETURN_IF_ERROR(CheckFinite(values));
    return values;
  });
}

Predictor::Predictor(const Pipeline& pipeline, std::span<const int> outputs) : pipeline_(pipeline) {
  for (const int output : outputs) outputs_.push_back(static_cast<v1::Output>(output));
  if (outputs_.empty()) outputs_.push_back(v1::OUTPUT_PREDICTION);
  // A projection's answer is its components already.
  if (pipeline.output_spec.task == Task::kProjection &&
      std::ranges::count(outputs_, v1::OUTPUT_PREDICTION) > 0) {
    std::erase(outputs_, v1::OUTPUT_COMPONENTS);
  }
}

absl::StatusOr<Predictor> Predictor::Create(const Pipeline& pipeline,
                                            const PredictOptions& options) {
  const std::span<const int> outputs = options.outputs;
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (*output == v1::OUTPUT_UNSPECIFIED || !v1::Output_IsValid(*output) ||
        std::find(outputs.begin(), output, *output) != output) {
      return Error(reason::kInvalidRequest, "the output {} is unknown or asked for twice", *output);
    }
    FITD_RETURN_IF_ERROR(CheckOutput(pipeline, *output));
  }
  Predictor predictor(pipeline, outputs);
  if (std::ranges::count(outputs, v1::OUTPUT_EXPLANATION) > 0) {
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
  const Pipeline::Member& member = pipeline_.members.front();
  size_t cells = pipeline_.output_spec.outputs() * (error_bounds_.empty() ? 1 : 3);
  cells += kept_.size() * 4;  // As long as a UUID.
  if (explanation_) cells += ExplanationCellsPerRow(pipeline_);
  for (const v1::Output output : outputs_) {
    if (output == v1::OUTPUT_ENCODED) cells += member.features().size();
    if (const auto auxiliary = AuxiliaryOutputOf(pipeline_.output_spec, output))
      cells += member.model->AuxiliaryColumns(*auxiliary).size();
  }
  return cells;
}

size_t Predictor::BatchRows() const {
  size_t longest_label = 0;
  for (const std::string& label : pipeline_.output_spec.labels) {
    longest_label = std::max(longest_label, label.size());
  }
  const size_t rows = (size_t{1} << 20) / (CellsPerRow() * sizeof(double) + longest_label) + 1;
  return explanation_ ? std::min<size_t>(rows, explanation_->budget() > 0 ? 32 : 512) : rows;
}

absl::Status Predictor::AddOutput(v1::Output output, const Table& table, Rows rows,
                                  std::span<const double> scores, Deadline deadline,
                                  v1::Table& answer) const {
  const int first = answer.columns_size();
  if (output == v1::OUTPUT_PREDICTION) {
    AddPrediction(pipeline_.output_spec, scores, answer);
  } else if (output == v1::OUTPUT_PROBABILITIES && pipeline_.output_spec.classifies()) {
    AddScores("probability_", pipeline_.output_spec.labels, scores, answer);
  } else if (output == v1::OUTPUT_EXPLANATION) {
    FITD_RETURN_IF_ERROR(AddExplanations(pipeline_, table, rows, scores, deadline, answer));
    for (int i = first; i < answer.columns_size(); ++i) {
      const auto& numbers = answer.columns(i).numbers();
      FITD_RETURN_IF_ERROR(CheckFinite({numbers.data(), static_cast<size_t>(numbers.size())}));
    }
  } else if (const auto auxiliary = AuxiliaryOutputOf(pipeline_.output_spec, output)) {
    FITD_ASSIGN_OR_RETURN(const std::vector<double> values,
                          DetailToServe(pipeline_, *auxiliary, table, rows, deadline));
    if (auxiliary == AuxiliaryOutput::kReconstruction) {
      AddReconstruction(pipeline_, values, rows.size(), answer);
    } else {
      AddScores("", pipeline_.members.front().model->AuxiliaryColumns(*auxiliary), values, answer);
    }
  } else {
    AddFeatures(MemberRows(pipeline_.members.front(), table, rows).source(), answer);
  }
  return absl::OkStatus();
}

absl::Status Predictor::Predict(const Table& table, Rows rows, v1::PredictResponse& response,
                                Deadline deadline, SumAccumulator* traffic) const {
  FITD_ASSIGN_OR_RETURN(const ServedScores served,
                        ScoreToServe(pipeline_, table, rows, CellsPerRow(), deadline, traffic));
  const auto& [scores, counts] = served;
  v1::Table& answer = *response.mutable_table();
  FITD_RETURN_IF_ERROR(kept_.Add(table, rows, answer));
  for (const v1::Output output : outputs_)
    FITD_RETURN_IF_ERROR(AddOutput(output, table, rows, scores, deadline, answer));
  if (!error_bounds_.empty()) AddIntervals(pipeline_.output_spec, error_bounds_, scores, answer);
  FITD_RETURN_IF_ERROR(kept_.CheckDistinct(answer));
  if (explanation_) *response.mutable_explanation() = *explanation_;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i].missing + counts[i].unseen == 0) continue;
    v1::InputCounts& input = *response.add_inputs();
    input.set_column(pipeline_.inputs[i].name);
    input.set_gaps(counts[i].missing);
    input.set_unseen(counts[i].unseen);
    if (counts[i].unseen == 0) continue;
    std::vector<std::string> values;
    pipeline_.members.front().encoder.NameUnseen(i, table, rows, values);
    input.mutable_unseen_values()->Assign(values.begin(), values.end());
  }
  return absl::OkStatus();
}

void AddPredictions(const OutputSpec& output_spec, std::span<const double> scores,
                    v1::Table& table) {
  AddPrediction(output_spec, scores, table);
  if (output_spec.classifies() && output_spec.has_probabilities)
    AddScores("probability_", output_spec.labels, scores, table);
}

}  // namespace fitd
