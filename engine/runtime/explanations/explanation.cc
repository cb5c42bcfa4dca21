#include "engine/runtime/explanations/explanation.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/parallel.h"
#include "engine/runtime/explanations/background.h"
#include "engine/runtime/explanations/sampled_shapley.h"

namespace fitd {
namespace {

using Member = ModelGraph::Member;

constexpr size_t kNamedWords = 5;
constexpr size_t kRowsAtOnce = 8;

// Empty if the member's contributions must be sampled. A step mixes the columns, and an ensemble
// averages outputs.
std::optional<ScoreUnit> ExactUnit(const ModelGraph& graph, const Member& member) {
  const std::optional<ScoreUnit> unit = ScoreUnitOf(*member.model);
  const bool suits =
      member.preprocessor.steps.empty() && (!graph.is_ensemble() || unit == ScoreUnit::kOutput);
  return suits ? unit : std::nullopt;
}

// `of_output` describes the model's own score.
ExplainedScore DescribeUnit(ScoreUnit unit, const OutputSpec& spec, ExplainedScore of_output) {
  switch (unit) {
    case ScoreUnit::kLogOdds:
      return {"log_odds", "the log-odds of " + ExplainedLabel(spec)};
    case ScoreUnit::kSoftmax:
      return {"softmax_score", "the score of " + ExplainedLabel(spec) + " before the softmax"};
    case ScoreUnit::kRank:
      return {"rank_score", "the score that ranks " + ExplainedLabel(spec)};
    case ScoreUnit::kLog:
      return {"log_target", "the natural logarithm of the prediction"};
    case ScoreUnit::kLogit:
      return {"logit_target", "the log-odds of the prediction"};
    case ScoreUnit::kOutput:
      break;
  }
  return of_output;
}

// The output columns for one of a row's predictions.
struct ExplanationColumns {
  ExplanationColumns(const Pipeline& pipeline, size_t prediction, OutputTable& out) {
    const std::string suffix = pipeline.output_spec.SuffixOf(prediction);
    base = out.AddNumbers("base_value" + suffix);
    for (const Field& input : pipeline.inputs)
      contributions.push_back(out.AddNumbers("contribution_" + input.name + suffix));
    for (const Field& input : pipeline.inputs) {
      words.push_back(input.type == ColumnType::kText ? out.AddTexts("words_" + input.name + suffix)
                                                      : std::span<std::string>());
    }
  }

  std::span<double> base;
  std::vector<std::span<double>> contributions;
  std::vector<std::span<std::string>> words;  // For each input; empty unless it is a text.
};

// By column and word.
using WordContributions = std::map<std::pair<size_t, std::string_view>, double>;

// As in "free (+1.2), call (+0.41)".
void NameWords(const WordContributions& words, size_t row, const ExplanationColumns& columns) {
  std::vector<std::pair<WordContributions::key_type, double>> ranked(words.begin(), words.end());
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto& word) { return std::abs(word.second); });
  std::map<size_t, size_t> named;
  for (const auto& [word, part] : ranked) {
    if (part == 0 || named[word.first]++ >= kNamedWords) continue;
    std::string& text = columns.words[word.first][row];
    text += fmt::format("{}{} ({:+.3g})", text.empty() ? "" : ", ", word.second, part);
  }
}

ScoreUnit ExplainedUnit(const ModelGraph& graph) {
  return ExactUnit(graph, graph.primary()).value_or(ScoreUnit::kOutput);
}

// Whether the calibrated score is a function of the explained one alone.
bool ExplainsCalibration(const Pipeline& pipeline) {
  return pipeline.graph.calibrator() && pipeline.output_spec.positive >= 0 &&
         ExplainedUnit(pipeline.graph) != ScoreUnit::kRank;
}

// Passes a row's explanation through a rising `function` of its score. The base value goes through
// it, and the contributions divide the rest in their old proportions.
void Rescale(absl::FunctionRef<double(double)> function, size_t row,
             const ExplanationColumns& columns, WordContributions& words) {
  double sum = 0;
  for (const std::span<double> column : columns.contributions) sum += column[row];
  const double base = columns.base[row];
  const double step = std::abs(sum) > 1e-9 * std::abs(base) && sum != 0 ? sum : 1e-9;
  columns.base[row] = function(base);
  const double factor = (function(base + step) - columns.base[row]) / step;
  for (const std::span<double> column : columns.contributions) column[row] *= factor;
  for (auto& [word, part] : words) part *= factor;
}

void ExplainCalibration(const Calibrator& calibrator, ScoreUnit unit, size_t label, size_t row,
                        const ExplanationColumns& columns, WordContributions& words) {
  const auto calibrate = [&](double score) {
    if (unit == ScoreUnit::kLogOdds) return calibrator.LogOdds(label, score);
    const double p = std::clamp(score, 0.0, 1.0);
    return 1 / (1 + std::exp(-calibrator.LogOdds(label, std::log(p) - std::log1p(-p))));
  };
  Rescale(calibrate, row, columns, words);
}

// The base value stays that of an exposure of 1.
void ExplainExposure(size_t input, double exposure, ScoreUnit unit, size_t row,
                     const ExplanationColumns& columns, WordContributions& words) {
  if (unit == ScoreUnit::kLog) {
    columns.contributions[input][row] = std::log(exposure);
    return;
  }
  for (const std::span<double> column : columns.contributions) column[row] *= exposure;
  for (auto& [word, part] : words) part *= exposure;
  columns.contributions[input][row] = columns.base[row] * (exposure - 1);
}

// Adds a member's part of one row's explanation.
void ExplainRow(const Pipeline& pipeline, const Member& member, const RowToExplain& row,
                size_t position, Deadline deadline, const ExplanationColumns& columns,
                WordContributions& words) {
  std::vector<double> parts(row.features.size());
  columns.base[position] += ExactUnit(pipeline.graph, member)
                                ? AttributeTo(*member.model, row, member.weight, parts)
                                : SampleShapley(pipeline, member, row, parts, deadline);
  for (size_t feature = 0; feature < parts.size(); ++feature) {
    if (parts[feature] == 0) continue;
    row.features[feature].ForEachColumn([&](size_t column, double share) {
      columns.contributions[column][position] += share * parts[feature];
    });
  }
  for (const SparseEntry entry : row.sparse) {
    const FeatureInfo& feature = row.features[row.dense.size() + entry.index];
    // A sequence may have a word more than once.
    const double part = std::exchange(parts[row.dense.size() + entry.index], 0);
    if (columns.words[feature.column].empty() || !std::isfinite(part)) continue;
    words[{feature.column, std::string_view(feature.name)
                               .substr(pipeline.inputs[feature.column].name.size() + 1)}] += part;
  }
}

}  // namespace

void AddBackgrounds(const Table& table, Rows sample, Pipeline& pipeline) {
  if (!pipeline.output_spec.definition().DescribeScore(pipeline.output_spec).ok()) return;
  ModelGraph& graph = pipeline.graph;
  for (size_t i = 0; i < graph.members().size(); ++i) {
    const Member& member = graph.members()[i];
    if (CountDense(member.preprocessor.encoder->features()) == 0) continue;
    const EncodedRows rows(*member.preprocessor.encoder, table, sample);
    graph.SetBackground(i, ExactUnit(graph, member) ? DenseMeans(rows) : SyntheticRows(rows));
  }
}

absl::StatusOr<ExplanationInfo> DescribeExplanation(const Pipeline& pipeline) {
  const OutputSpec& spec = pipeline.output_spec;
  const ModelGraph& graph = pipeline.graph;
  FITD_ASSIGN_OR_RETURN(ExplainedScore of_output, spec.definition().DescribeScore(spec));
  ExplanationInfo info{DescribeUnit(ExplainedUnit(graph), spec, std::move(of_output))};
  if (graph.calibrator() && !ExplainsCalibration(pipeline)) info.score.subject += ", uncalibrated";
  for (const Member& member : graph.members()) {
    if (member.background.size() < CountDense(member.preprocessor.encoder->features()))
      return Error(reason::kInvalidRequest,
                   "the model has no background data to compare a row with");
    if (!ExactUnit(graph, member)) info.budget += SamplingBudget(graph);
  }
  if (info.budget == 0 || pipeline.inputs.size() <= kMaxSampledColumns) return info;
  return Error(reason::kLimitExceeded,
               "this model's explanations are sampled, which allows at most {} columns, not {}",
               kMaxSampledColumns, pipeline.inputs.size());
}

size_t ExplanationCellsPerRow(const Pipeline& pipeline) {
  return pipeline.output_spec.predictions_per_row() * (pipeline.inputs.size() + 1);
}

absl::Status AddExplanations(const Pipeline& pipeline, const Table& table, Rows rows,
                             std::span<const double> scores, Deadline deadline, OutputTable& out) {
  const OutputSpec& spec = pipeline.output_spec;
  std::vector<ExplanationColumns> columns;
  while (columns.size() < spec.predictions_per_row())
    columns.emplace_back(pipeline, columns.size(), out);
  std::map<const TableEncoder*, EncodedRows> encoded;
  for (const Member& member : pipeline.graph.members())
    encoded.try_emplace(member.preprocessor.encoder.get(), *member.preprocessor.encoder, table,
                        rows);
  const auto explain = [&](size_t position, size_t prediction) {
    const size_t output = spec.definition().ScoreToExplain(
        spec, prediction, scores.subspan(position * spec.outputs(), spec.outputs()));
    WordContributions words;
    for (const Member& member : pipeline.graph.members()) {
      const EncodedRows& source = encoded.at(member.preprocessor.encoder.get());
      std::vector<double> dense(CountDense(source.features()));
      source.ReadRow(position, dense);
      const RowToExplain row{source.features(), dense, source.sparse()[position], member.background,
                             output};
      ExplainRow(pipeline, member, row, position, deadline, columns[prediction], words);
    }
    const ScoreUnit unit = ExplainedUnit(pipeline.graph);
    if (const auto& calibrator = pipeline.graph.calibrator();
        calibrator && ExplainsCalibration(pipeline))
      ExplainCalibration(*calibrator, unit, output, position, columns[prediction], words);
    if (spec.exposure) {
      ExplainExposure(*spec.exposure, table.columns[*spec.exposure].numbers[rows[position]], unit,
                      position, columns[prediction], words);
    }
    NameWords(words, position, columns[prediction]);
  };
  ParallelBlocks(rows.size(), kRowsAtOnce, [&](size_t begin, size_t end) {
    for (size_t position = begin; position < end && !deadline.HasPassed(); ++position) {
      for (size_t prediction = 0; prediction < columns.size(); ++prediction)
        explain(position, prediction);
    }
  });
  return deadline.Check();
}

}  // namespace fitd
