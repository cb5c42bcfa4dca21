#include "engine/evaluation/evaluator.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/evaluation/metrics/decision.h"
#include "engine/evaluation/tasks/task_evaluation.h"
#include "engine/runtime/explanations/explanation.h"
#include "engine/table/number_text.h"
#include "engine/table/spelling.h"
#include "engine/training/targets.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr size_t kBatchScores = size_t{1} << 20;
constexpr size_t kMaxUnknownLabels = 1000;  // Each adds a row and a column to the confusion matrix.

std::vector<Field> FieldsToScore(const Pipeline& pipeline) {
  const OutputSpec& output_spec = pipeline.output_spec;
  std::vector<Field> fields = pipeline.inputs;
  for (const std::string& target : output_spec.targets) {
    fields.push_back({target, output_spec.traits().has_numeric_targets ? ColumnType::kNumber
                                                                       : ColumnType::kCategory});
  }
  if (output_spec.log)
    std::ranges::copy(LogFields(*output_spec.log, pipeline.inputs), std::back_inserter(fields));
  for (size_t i = 0; i < output_spec.target_formats.size(); ++i)
    fields[pipeline.inputs.size() + i].format = output_spec.target_formats[i];
  return fields;
}

}  // namespace

Evaluator::Evaluator(const Pipeline& pipeline, const v1::DecisionOptions& decision,
                     Inspector inspector)
    : pipeline_(pipeline),
      assessment_(EvaluationOf(pipeline.output_spec).NewAssessment(pipeline, decision)),
      inspector_(std::move(inspector)),
      labels_(pipeline.output_spec.labels),
      unseen_(pipeline.inputs.size()) {}

absl::StatusOr<Evaluator> Evaluator::Create(const Pipeline& pipeline,
                                            const v1::DecisionOptions& decision,
                                            const v1::InspectionOptions& inspection) {
  if (decision.calibrate() || decision.has_min_precision() || decision.has_min_recall()) {
    return Error(reason::kInvalidRequest,
                 "calibration, and a threshold for a precision or a recall, are fitted by `Train`");
  }
  FITD_RETURN_IF_ERROR(CheckDecision(pipeline.output_spec, decision));
  if (inspection.shap_summary()) FITD_RETURN_IF_ERROR(DescribeExplanation(pipeline).status());
  FITD_ASSIGN_OR_RETURN(Inspector inspector,
                        Inspector::Create(pipeline.output_spec, FieldsToScore(pipeline),
                                          pipeline.inputs.size(), pipeline.time_input, inspection));
  return Evaluator(pipeline, decision, std::move(inspector));
}

// Ranking needs every score at once, in a vector that may just have doubled, and a sorted copy of
// one class's on each thread.
size_t Evaluator::BytesPerRow(const Pipeline& pipeline) {
  return (2 * pipeline.output_spec.outputs() + 4) * sizeof(double);
}

std::vector<Field> Evaluator::target_fields() const {
  const auto first = fields().begin() + std::ssize(pipeline_.inputs);
  return {first, first + std::ssize(pipeline_.output_spec.targets)};
}

absl::StatusOr<Labels> Evaluator::ReadGroundTruth(const Table& table) {
  FITD_ASSIGN_OR_RETURN(Labels ground_truth,
                        ReadTargets(std::span(table.columns).subspan(pipeline_.inputs.size())));
  if (const std::optional<size_t> exposure = pipeline_.output_spec.exposure) {
    const std::span<const double> exposures = table.columns[*exposure].numbers;
    ground_truth.exposures.assign(exposures.begin(), exposures.end());
  }
  return ground_truth;
}

absl::StatusOr<Labels> Evaluator::ReadTargets(std::span<const Column> columns) {
  const OutputSpec& output_spec = pipeline_.output_spec;
  Labels ground_truth;
  if (output_spec.labels.empty()) {
    for (const Column& column : columns.first(output_spec.targets.size())) {
      ground_truth.targets.emplace_back(column.numbers.begin(), column.numbers.end());
    }
    return ground_truth;
  }
  const Column& column = columns[0];
  const bool numeric = AreAllNumbers(output_spec.labels);
  const bool has_markers =
      numeric || std::ranges::all_of(output_spec.labels, [](const std::string& label) {
        return ParseBoolean(label).has_value();
      });
  std::vector<int32_t> ids(column.categories.size(), kUnseenCode);
  for (const int32_t code : column.codes) {
    if (code != kMissingCode && ids[code] == kUnseenCode) {
      const std::string_view label = column.categories[code];
      // As in training, 2.5 and 2.50 are one class where all labels are numbers.
      ids[code] = labels_.Find(label, numeric || column.spelled_by_fitd);
      if (ids[code] == kUnseenCode && has_markers && IsMissingMarker(label))
        ids[code] = kMissingCode;
      if (ids[code] == kUnseenCode) {
        FITD_ASSIGN_OR_RETURN(ids[code],
                              AdmitLabel(label, rows_seen_ + ground_truth.classes.size() + 1));
      }
    }
    const int32_t id =
        ground_truth.classes.emplace_back(code == kMissingCode ? kMissingCode : ids[code]);
    if (id != kMissingCode) ++(id < std::ssize(output_spec.labels) ? known_rows_ : unknown_rows_);
  }
  if (output_spec.classifies()) ground_truth.unknown_labels = unknown_labels_;
  return ground_truth;
}

// A classifier is wrong about such a row, and clusters can be compared with any labels.
absl::StatusOr<int32_t> Evaluator::AdmitLabel(std::string_view label, size_t row) {
  const OutputSpec& output_spec = pipeline_.output_spec;
  if (!output_spec.traits().scores_unknown_labels) {
    return Error(reason::kMalformedValue, "row {}, column {}: the model has no class {}; {}", row,
                 Quote(output_spec.targets[0]), Quote(label), Suggest(label, output_spec.labels));
  }
  const auto [entry, added] =
      unknown_ids_.emplace(FoldSpelling(label), output_spec.labels.size() + unknown_labels_.size());
  if (added) unknown_labels_.emplace_back(label);
  if (!output_spec.classifies() || unknown_labels_.size() <= kMaxUnknownLabels)
    return entry->second;
  return Error(reason::kLimitExceeded,
               "row {}, column {}: there are more than {} labels that the model lacks, such as {}; "
               "check that this column is the target",
               row, Quote(output_spec.targets[0]), kMaxUnknownLabels, Quote(label));
}

absl::Status Evaluator::CheckLabels() const {
  const OutputSpec& output_spec = pipeline_.output_spec;
  // A score of 0 would blame the model for labels that are merely spelled another way.
  if (!output_spec.classifies() || known_rows_ > 0 || unknown_rows_ == 0) return absl::OkStatus();
  return Error(reason::kMalformedValue,
               "the column {} has only labels that the model lacks: {}. The model's are {}",
               Quote(output_spec.targets[0]), QuoteAll(unknown_labels_),
               QuoteAll(output_spec.labels));
}

absl::Status Evaluator::Add(const Table& table, Deadline deadline) {
  if (rows_seen_ + table.rows > kMaxRows)
    return Error(reason::kLimitExceeded, "at most {} rows can be scored; use a sample", kMaxRows);
  const size_t batch_rows = kBatchScores / pipeline_.output_spec.outputs() + 1;
  for (size_t begin = 0; begin < table.rows; begin += batch_rows) {
    const Table batch = Slice(table, begin, std::min(table.rows, begin + batch_rows));
    FITD_RETURN_IF_ERROR(AddBatch(batch, deadline));
    for (const Column& column : batch.columns) Evict(column);
  }
  return absl::OkStatus();
}

absl::Status Evaluator::AddBatch(const Table& table, Deadline deadline) {
  const OutputSpec& output_spec = pipeline_.output_spec;
  FITD_ASSIGN_OR_RETURN(const Labels ground_truth, ReadGroundTruth(table));
  std::vector<RowIndex> known;
  for (RowIndex row = 0; row < table.rows; ++row) {
    if (!output_spec.needs_target() || ground_truth.IsKnown(row)) known.push_back(row);
  }
  const Rows rows = Rows::Ascending(known);
  std::vector<CellCounts> counts;
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scores,
                        pipeline_.Score(table, rows, &counts, deadline));
  TransitionLog log;
  if (output_spec.log) {
    FITD_ASSIGN_OR_RETURN(
        log,
        ParseLog(*output_spec.log, std::span(table.columns).subspan(pipeline_.inputs.size() + 1),
                 table, known, rows_seen_ + 1));
  }
  FITD_RETURN_IF_ERROR(assessment_->Add({table, ground_truth, log, rows}, scores));
  inspector_.Add(table, rows);
  rows_scored_ += rows.size();
  rows_seen_ += table.rows;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i].unseen == 0) continue;
    unseen_[i].rows += counts[i].unseen;
    pipeline_.graph.NameUnseen(i, table, rows, unseen_[i].values);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Evaluation> Evaluator::Finish(std::vector<Warning> warnings,
                                                 Deadline deadline) const {
  const OutputSpec& output_spec = pipeline_.output_spec;
  if (rows_seen_ == 0) return Error(reason::kEmptyTable, "there is no row to score");
  if (rows_scored_ == 0) {
    return Error(reason::kEmptyTable, "no row has a value for the target {}",
                 QuoteAll(output_spec.targets));
  }
  FITD_RETURN_IF_ERROR(CheckLabels());
  if (output_spec.classifies() && unknown_rows_ > 0) {
    warnings.push_back(
        {"UNKNOWN_LABELS",
         fmt::format("the target {} has {} with a label that the model lacks, counted as wrong: {}",
                     Quote(output_spec.targets[0]), Count(unknown_rows_, "row"),
                     QuoteAll(unknown_labels_)),
         output_spec.targets[0]});
  }
  if (rows_scored_ < rows_seen_) {
    warnings.push_back(RowsDroppedWarning(output_spec, rows_seen_ - rows_scored_));
  }
  for (size_t i = 0; i < unseen_.size(); ++i) {
    if (unseen_[i].rows == 0) continue;
    const std::string& column = pipeline_.inputs[i].name;
    warnings.push_back(
        {"UNSEEN_LEVELS",
         fmt::format("the column {} has {} with a category that training never saw, such as {}",
                     Quote(column), Count(unseen_[i].rows, "row"), QuoteAll(unseen_[i].values)),
         column});
  }
  v1::Evaluation evaluation = assessment_->Finish(Depth::kFull);
  if (const std::optional<ScoredRows> scored = assessment_->scored_rows())
    FITD_RETURN_IF_ERROR(
        inspector_.Finish(*scored, pipeline_.baseline, &pipeline_, deadline, evaluation));
  AddWarnings(warnings, *evaluation.mutable_warnings());
  return evaluation;
}

}  // namespace fitd
