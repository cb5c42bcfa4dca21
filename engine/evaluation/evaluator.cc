#include "engine/evaluation/evaluator.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/evaluation/decision.h"
#include "engine/pipeline/messages.h"
#include "engine/table/number_text.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// Ranking needs every score at once; this keeps them within 2 GiB of the server's memory.
constexpr size_t kMaxScores = size_t{1} << 28;

}  // namespace

Evaluator::Evaluator(const Pipeline& pipeline, const v1::DecisionOptions& decision)
    : pipeline_(pipeline),
      assessment_(Assessment::For(pipeline, decision)),
      labels_(pipeline.outcome.labels),
      unseen_(pipeline.inputs.size()) {}

absl::StatusOr<Evaluator> Evaluator::Create(const Pipeline& pipeline,
                                            const v1::DecisionOptions& decision) {
  FITD_RETURN_IF_ERROR(CheckDecision(pipeline.outcome, decision));
  return Evaluator(pipeline, decision);
}

std::vector<Field> Evaluator::fields() const {
  const Outcome& outcome = pipeline_.outcome;
  std::vector<Field> fields = pipeline_.inputs;
  for (const std::string& target : outcome.targets) {
    fields.push_back(
        {target, outcome.task == Task::kRegression ? ColumnType::kNumber : ColumnType::kCategory});
  }
  if (outcome.task == Task::kPolicy)
    std::ranges::copy(LogFields(outcome.log, pipeline_.inputs), std::back_inserter(fields));
  return fields;
}

absl::StatusOr<Truth> Evaluator::ReadTruth(const Table& table) {
  const Outcome& outcome = pipeline_.outcome;
  const std::span<const Column> columns = std::span(table.columns).subspan(pipeline_.inputs.size());
  Truth truth;
  if (outcome.labels.empty()) {
    for (const Column& column : columns) {
      truth.targets.emplace_back(column.numbers.begin(), column.numbers.end());
    }
    return truth;
  }
  const bool numeric = AreAllNumbers(outcome.labels);
  // As in training, 2.5 and 2.50 are one class where all labels are numbers.
  std::vector<int32_t> ids(columns[0].levels.size());
  for (size_t code = 0; code < ids.size(); ++code) {
    ids[code] = labels_.Find(columns[0].levels[code], numeric || columns[0].spelled_by_fitd);
    const bool takes_any = IsUnlabelled(outcome.task) && outcome.task != Task::kOutliers;
    if (ids[code] != kUnseenCode || !takes_any || (numeric && IsGapWord(columns[0].levels[code])))
      continue;
    ids[code] =
        new_labels_.emplace(columns[0].levels[code], outcome.labels.size() + new_labels_.size())
            .first->second;
  }
  for (const int32_t code : columns[0].codes) {
    const int32_t id = code == kGapCode ? kGapCode : ids[code];
    if (id == kUnseenCode && !(numeric && IsGapWord(columns[0].levels[code]))) {
      const std::string_view label = columns[0].levels[code];
      return Error(reason::kMalformedValue, "row {}, column {}: the model has no class {}; {}",
                   rows_seen_ + truth.classes.size() + 1, Quote(outcome.targets[0]), Quote(label),
                   Suggest(label, outcome.labels));
    }
    truth.classes.push_back(id);
  }
  return truth;
}

absl::Status Evaluator::Add(const Table& table, Deadline deadline) {
  if (table.rows == 0) return absl::OkStatus();
  const Outcome& outcome = pipeline_.outcome;
  if ((rows_scored_ + table.rows) * outcome.outputs() > kMaxScores) {
    return Error(reason::kLimitExceeded,
                 "this model can be scored on at most {} rows; use a sample",
                 kMaxScores / pipeline_.outcome.outputs());
  }
  FITD_ASSIGN_OR_RETURN(const Truth truth, ReadTruth(table));
  std::vector<RowIndex> known;
  for (RowIndex row = 0; row < table.rows; ++row) {
    if (IsUnlabelled(outcome.task) || truth.IsKnown(row)) known.push_back(row);
  }
  const Rows rows = Rows::Ascending(known);
  std::vector<CellCounts> counts;
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scores,
                        pipeline_.Score(table, rows, &counts, deadline));
  TransitionLog log;
  if (outcome.task == Task::kPolicy) {
    FITD_ASSIGN_OR_RETURN(
        log, ParseLog(outcome.log, std::span(table.columns).subspan(pipeline_.inputs.size() + 1),
                      table, known, rows_seen_ + 1));
  }
  FITD_RETURN_IF_ERROR(assessment_->Add({table, truth, log, rows}, scores));
  rows_scored_ += rows.size();
  rows_seen_ += table.rows;
  for (size_t i = 0; i < counts.size(); ++i) unseen_[i] += counts[i].unseen;
  return absl::OkStatus();
}

absl::StatusOr<v1::Evaluation> Evaluator::Finish(std::vector<Warning> warnings) const {
  const Outcome& outcome = pipeline_.outcome;
  if (rows_seen_ == 0) return Error(reason::kEmptyTable, "there is no row to score");
  if (rows_scored_ == 0) {
    return Error(reason::kEmptyTable, "no row has a value for the target {}",
                 QuoteAll(outcome.targets));
  }
  if (rows_scored_ < rows_seen_) {
    warnings.push_back(RowsDroppedWarning(outcome, rows_seen_ - rows_scored_));
  }
  for (size_t i = 0; i < unseen_.size(); ++i) {
    if (unseen_[i] == 0) continue;
    const std::string& column = pipeline_.inputs[i].name;
    warnings.push_back({"UNSEEN_LEVELS",
                        fmt::format("the column {} has {} with a level that training never saw",
                                    Quote(column), Count(unseen_[i], "row")),
                        column});
  }
  v1::Evaluation evaluation = assessment_->Finish(Depth::kFull);
  AddWarnings(warnings, *evaluation.mutable_warnings());
  return evaluation;
}

}  // namespace fitd
