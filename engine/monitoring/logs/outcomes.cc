#include "engine/monitoring/logs/outcomes.h"

#include <set>

#include "engine/base/wording.h"
#include "engine/monitoring/logs/join.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr size_t kListedKeys = 10;

}  // namespace

absl::StatusOr<OutcomeUpload> OutcomeUpload::Start(Store& store,
                                                   std::shared_ptr<const StoredLog> log,
                                                   ModelHandle model) {
  const Pipeline& pipeline = model->pipeline;
  if (!pipeline.output_spec.is_supervised()) {
    return Error(reason::kInvalidRequest,
                 "outcomes are for classification and regression, but {} is for {}", model->name,
                 NameOf(pipeline.output_spec.task));
  }
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(pipeline, {}));
  std::vector<Field> targets = evaluator.target_fields();
  return OutcomeUpload(store, std::move(log), std::move(model), std::move(evaluator),
                       std::move(targets));
}

OutcomeUpload::OutcomeUpload(Store& store, std::shared_ptr<const StoredLog> log, ModelHandle model,
                             Evaluator evaluator, std::vector<Field> targets)
    : store_(store),
      log_(std::move(log)),
      model_(std::move(model)),
      evaluator_(std::move(evaluator)),
      fields_(targets),
      rows_({.fields = std::move(targets)}) {
  fields_.push_back({log_->settings().key(), ColumnType::kText});
}

absl::Status OutcomeUpload::Add(const Table& table) {
  if (table.rows == 0) return absl::OkStatus();
  const Column& keys = table.columns.back();
  const auto targets = std::span(table.columns).first(table.columns.size() - 1);
  FITD_ASSIGN_OR_RETURN(Labels known, evaluator_.ReadTargets(targets));
  unknown_labels_ = std::move(known.unknown_labels);
  response_.set_rows(response_.rows() + table.rows);
  const int64_t now = NowMilliseconds();
  for (size_t row = 0; row < table.rows; ++row) {
    const std::string_view key =
        keys.IsMissing(row) ? "" : PlainKey(keys.categories[keys.codes[row]]);
    // An export leaves empty what is not known yet, which must not replace what is.
    if (key.empty() || !known.IsKnown(row)) {
      response_.set_incomplete(response_.incomplete() + 1);
    } else if (!IsSampled(key, log_->record.highest_fraction())) {
      response_.set_unsampled(response_.unsampled() + 1);
    } else {
      rows_.Add(now, key, {}, 0, targets, row);
      if (rows_.bytes() > kMaxSegmentBytes) FITD_RETURN_IF_ERROR(Publish());
    }
  }
  return absl::OkStatus();
}

absl::Status OutcomeUpload::Publish() {
  if (rows_.rows() == 0) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(published_.emplace_back(),
                        PublishSegment(*store_.blobs, {log_->record.model()}, rows_));
  rows_ = SegmentBuilder(rows_.layout());
  return absl::OkStatus();
}

absl::Status OutcomeUpload::CountMatches(Deadline deadline, std::vector<Warning>& warnings) {
  std::vector<StoredSegment> own;
  for (const NewSegment& segment : published_) {
    FITD_ASSIGN_OR_RETURN(Segment rows, Segment::Open(segment.file));
    own.push_back({segment.record, std::move(rows)});
  }
  const auto all = [](const StoredSegment&) { return true; };
  const SegmentRows outcomes(own, all);
  FITD_ASSIGN_OR_RETURN(const KeyIndex index, KeyIndex::Of(outcomes, 0, deadline));
  FITD_ASSIGN_OR_RETURN(const auto predictions,
                        OpenSegments(store_, log_->record.model(), [](const SegmentRecord& record) {
                          return !record.source.is_outcomes();
                        }));
  std::vector<bool> is_matched(index.size());
  size_t matched = 0;
  // Most outcomes are for recent predictions.
  for (size_t i = predictions.size(); i-- > 0 && matched < index.size();) {
    FITD_RETURN_IF_ERROR(SegmentRows({&predictions[i], 1}, all)
                             .ForEach(NowMilliseconds() - log_->keep_milliseconds(), deadline,
                                      [&](const Segment& segment, size_t row, RowIndex) {
                                        const auto slot = index.Find(segment.keys[row]);
                                        if (!slot || is_matched[*slot]) return;
                                        is_matched[*slot] = true;
                                        ++matched;
                                      }));
  }
  response_.set_matched(matched);
  response_.set_unmatched(index.size() - matched);
  std::set<RowIndex> first;
  for (size_t slot = 0; slot < index.size(); ++slot) {
    if (is_matched[slot]) continue;
    first.insert(index[slot].row);
    if (first.size() > kListedKeys) first.erase(std::prev(first.end()));
  }
  outcomes.Visit(std::vector(first.begin(), first.end()),
                 [&](const Segment& segment, size_t row, size_t) {
                   response_.add_unmatched_keys(std::string(segment.keys[row]));
                 });
  if (index.size() < outcomes.size()) {
    warnings.push_back(
        {"REPEATED_KEYS",
         fmt::format("the outcomes have {} with the key of a later row, which counts "
                     "instead",
                     Count(outcomes.size() - index.size(), "row")),
         log_->settings().key()});
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::RecordOutcomesResponse> OutcomeUpload::Finish(std::vector<Warning> warnings,
                                                                 Deadline deadline) {
  FITD_RETURN_IF_ERROR(evaluator_.CheckLabels());
  FITD_RETURN_IF_ERROR(Publish());
  FITD_RETURN_IF_ERROR(CountMatches(deadline, warnings));
  FITD_RETURN_IF_ERROR(store_.catalog->Transact([&](Transaction& transaction) {
    FITD_ASSIGN_OR_RETURN(
        const SqlRows found,
        transaction.Query("UPDATE prediction_logs SET score_seconds = 0 WHERE id = ?1 RETURNING 1",
                          {log_->id}));
    if (found.empty()) return Error(reason::kLogNotFound, "the log has just been deleted");
    for (const NewSegment& segment : published_)
      FITD_RETURN_IF_ERROR(InsertSegment(transaction, segment));
    return absl::OkStatus();
  }));
  if (!unknown_labels_.empty()) warnings.push_back(UnknownOutcomes(model_->name, unknown_labels_));
  AddWarnings(warnings, *response_.mutable_warnings());
  return response_;
}

Warning UnknownOutcomes(const std::string& version, std::span<const std::string> labels) {
  return {"UNKNOWN_LABELS", fmt::format("some outcomes have a label that {} lacks, and so count as "
                                        "its errors: {}",
                                        version, QuoteAll(labels))};
}

}  // namespace fitd
