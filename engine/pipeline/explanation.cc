#include "engine/pipeline/explanation.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <map>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/pipeline/background.h"
#include "engine/pipeline/messages.h"
#include "engine/pipeline/sampled_shapley.h"

namespace fitd {
namespace {

constexpr size_t kNamedWords = 5;
constexpr size_t kRowsAtOnce = 8;

// Empty if the member's parts must be sampled. A step mixes the columns, and a blend mixes outputs.
std::optional<ScoreUnit> ExactUnit(const Pipeline& pipeline, const Pipeline::Member& member) {
  const std::optional<ScoreUnit> unit = ScoreUnitOf(*member.model);
  const bool suits =
      member.steps.empty() && (pipeline.members.size() == 1 || unit == ScoreUnit::kOutput);
  return suits ? unit : std::nullopt;
}

size_t SubjectCount(const OutputSpec& output_spec) {
  return output_spec.task == Task::kRegression ? output_spec.outputs() : 1;
}

size_t OutputToExplain(const OutputSpec& output_spec, size_t subject,
                       std::span<const double> scores) {
  if (output_spec.task == Task::kRegression) return subject;
  if (IsUnsupervised(output_spec.task)) return scores.size() - 1;
  return output_spec.classifies() && output_spec.positive >= 0 ? output_spec.positive
                                                               : output_spec.Decide(scores);
}

// One subject's columns of the answer.
struct ExplanationColumns {
  std::span<double> base;
  std::vector<std::span<double>> parts;
  std::vector<v1::Column*> words;  // For each input; null unless it is a text.
};

ExplanationColumns AddColumns(const Pipeline& pipeline, size_t subject, size_t rows,
                              v1::Table& table) {
  const std::string suffix = pipeline.output_spec.SuffixOf(subject);
  ExplanationColumns answer{AddNumbers("base_value" + suffix, rows, table)};
  for (const Field& input : pipeline.inputs)
    answer.parts.push_back(AddNumbers("contribution_" + input.name + suffix, rows, table));
  for (const Field& input : pipeline.inputs) {
    v1::Column* words =
        answer.words.emplace_back(input.type == ColumnType::kText ? table.add_columns() : nullptr);
    if (words == nullptr) continue;
    words->set_name("words_" + input.name + suffix);
    for (size_t row = 0; row < rows; ++row) words->add_strings();
  }
  return answer;
}

// By column and word.
using WordParts = std::map<std::pair<size_t, std::string_view>, double>;

// As in "free (+1.2), call (+0.41)".
void NameWords(const WordParts& words, size_t row, const ExplanationColumns& answer) {
  std::vector<std::pair<WordParts::key_type, double>> ranked(words.begin(), words.end());
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto& word) { return std::abs(word.second); });
  std::map<size_t, size_t> named;
  for (const auto& [word, part] : ranked) {
    if (part == 0 || named[word.first]++ >= kNamedWords) continue;
    std::string& text = *answer.words[word.first]->mutable_strings(static_cast<int>(row));
    text += fmt::format("{}{} ({:+.3g})", text.empty() ? "" : ", ", word.second, part);
  }
}

// Adds a member's part of one row to the answer.
void ExplainRow(const Pipeline& pipeline, const Pipeline::Member& member, const RowToExplain& row,
                size_t position, Deadline deadline, const ExplanationColumns& answer,
                WordParts& words) {
  std::vector<double> parts(row.features.size());
  answer.base[position] += ExactUnit(pipeline, member)
                               ? AttributeTo(*member.model, row, member.weight, parts)
                               : SampleShapley(pipeline, member, row, parts, deadline);
  for (size_t feature = 0; feature < parts.size(); ++feature) {
    if (parts[feature] != 0) answer.parts[row.features[feature].column][position] += parts[feature];
  }
  for (const SparseEntry entry : row.sparse) {
    const FeatureInfo& feature = row.features[row.dense.size() + entry.index];
    // A sequence may have a word more than once.
    const double part = std::exchange(parts[row.dense.size() + entry.index], 0);
    if (answer.words[feature.column] == nullptr || !std::isfinite(part)) continue;
    words[{feature.column, std::string_view(feature.name)
                               .substr(pipeline.inputs[feature.column].name.size() + 1)}] += part;
  }
}

}  // namespace

void AddBackgrounds(const Table& table, Rows sample, Pipeline& pipeline) {
  if (pipeline.output_spec.task == Task::kProjection) return;
  for (Pipeline::Member& member : pipeline.members) {
    if (CountDense(member.encoder.features()) == 0) continue;
    const EncodedRows rows(member.encoder, table, sample);
    member.background = ExactUnit(pipeline, member) ? DenseMeans(rows) : SyntheticRows(rows);
  }
}

absl::StatusOr<v1::Explanation> DescribeExplanation(const Pipeline& pipeline) {
  const OutputSpec& output_spec = pipeline.output_spec;
  if (output_spec.task == Task::kProjection) {
    return Error(reason::kInvalidRequest,
                 "a projection has no one score to explain; `GetVersion` shows its loadings");
  }
  v1::Explanation explanation;
  for (const Pipeline::Member& member : pipeline.members) {
    if (member.background.size() < CountDense(member.encoder.features())) {
      return Error(reason::kInvalidRequest,
                   "the model knows nothing of its training rows to compare with");
    }
    if (!ExactUnit(pipeline, member))
      explanation.set_budget(explanation.budget() + kSamplingBudget);
  }
  if (explanation.budget() > 0 && pipeline.inputs.size() > kMaxSampledColumns) {
    return Error(reason::kLimitExceeded,
                 "this model's explanations are sampled, which allows at most {} columns, not {}",
                 kMaxSampledColumns, pipeline.inputs.size());
  }
  const std::string label = output_spec.classifies() && output_spec.positive >= 0
                                ? Quote(output_spec.labels[output_spec.positive])
                                : "the predicted label";
  const auto describe = [&](const std::string& unit, const std::string& subject) {
    explanation.set_unit(unit);
    explanation.set_subject(subject);
    return explanation;
  };
  switch (ExactUnit(pipeline, pipeline.members.front()).value_or(ScoreUnit::kOutput)) {
    case ScoreUnit::kLogOdds:
      return describe("log_odds", "the log-odds of " + label);
    case ScoreUnit::kSoftmax:
      return describe("softmax_score", "the score of " + label + " before the softmax");
    case ScoreUnit::kRank:
      return describe("rank_score", "the score that ranks " + label);
    case ScoreUnit::kLog:
      return describe("log_target", "the natural logarithm of the prediction");
    case ScoreUnit::kLogit:
      return describe("logit_target", "the log-odds of the prediction");
    case ScoreUnit::kOutput:
      break;
  }
  if (output_spec.task == Task::kRegression) return describe("target", "the prediction");
  if (output_spec.task == Task::kPolicy) return describe("value", "the value of the chosen action");
  if (!output_spec.classifies())
    return describe(output_spec.columns.back(), "the " + output_spec.columns.back());
  return output_spec.has_probabilities ? describe("probability", "the probability of " + label)
                                       : describe("rank_score", "the score that ranks " + label);
}

size_t ExplanationCellsPerRow(const Pipeline& pipeline) {
  return SubjectCount(pipeline.output_spec) * (pipeline.inputs.size() + 1);
}

absl::Status AddExplanations(const Pipeline& pipeline, const Table& table, Rows rows,
                             std::span<const double> scores, Deadline deadline, v1::Table& answer) {
  const OutputSpec& output_spec = pipeline.output_spec;
  std::vector<ExplanationColumns> answers;
  while (answers.size() < SubjectCount(output_spec))
    answers.push_back(AddColumns(pipeline, answers.size(), rows.size(), answer));
  std::list<EncodedRows> sources;
  for (const Pipeline::Member& member : pipeline.members)
    sources.emplace_back(member.encoder, table, rows);

  ParallelBlocks(rows.size(), kRowsAtOnce, [&](size_t begin, size_t end) {
    for (size_t position = begin; position < end && !deadline.HasPassed(); ++position) {
      for (size_t subject = 0; subject < answers.size(); ++subject) {
        const size_t output = OutputToExplain(
            output_spec, subject,
            scores.subspan(position * output_spec.outputs(), output_spec.outputs()));
        WordParts words;
        auto source = sources.begin();
        for (const Pipeline::Member& member : pipeline.members) {
          std::vector<double> dense(CountDense(source->features()));
          for (size_t feature = 0; feature < dense.size(); ++feature)
            source->Read(feature, Rows::Range(position, position + 1), &dense[feature]);
          const RowToExplain row{source->features(), dense, source->sparse()[position],
                                 member.background, output};
          ExplainRow(pipeline, member, row, position, deadline, answers[subject], words);
          ++source;
        }
        NameWords(words, position, answers[subject]);
      }
    }
  });
  return deadline.Check();
}

}  // namespace fitd
