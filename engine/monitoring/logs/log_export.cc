#include "engine/monitoring/logs/log_export.h"

#include <google/protobuf/util/time_util.h>

#include <map>
#include <set>

#include "engine/table/arrays.h"
#include "engine/table/category_builder.h"
#include "engine/table/frame_writer.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr size_t kMaxLookedUp = 1000;
constexpr size_t kCellsPerBatch = size_t{1} << 20;

void PutCells(const Segment& segment, size_t row, ValueMap& out) {
  for (size_t i = 0; i < segment.layout.fields.size(); ++i) {
    const Field& field = segment.layout.fields[i];
    const auto [number, text] = segment.CellAt(i, row);
    google::protobuf::Value& value = out[field.name];
    if (text.empty()) {
      std::isnan(number) ? value.set_null_value({}) : value.set_number_value(number);
    } else if (field.type == ColumnType::kArray) {
      const auto code = static_cast<int32_t>(row);
      value.set_string_value(JsonOf(
          ArrayAt({.type = field.type, .codes = {&code, 1}, .categories = segment.texts[i]}, 0)));
    } else {
      value.set_string_value(std::string(text));
    }
  }
}

v1::LogRecord RecordOf(const SegmentSource& source, const Segment& segment, size_t row) {
  const SegmentLayout& layout = segment.layout;
  v1::LogRecord record;
  *record.mutable_time() =
      google::protobuf::util::TimeUtil::MillisecondsToTimestamp(segment.times[row]);
  record.set_version(source.version);
  record.set_shadow(source.is_shadow);
  ValueMap& prediction = *record.mutable_prediction();
  for (size_t i = 0; i < layout.score_names.size(); ++i)
    prediction[layout.score_names[i]].set_number_value(segment.ScoresOf(row)[i]);
  if (!layout.labels.empty())
    prediction["prediction"].set_string_value(layout.labels[segment.decisions[row]]);
  PutCells(segment, row,
           source.is_outcomes() ? *record.mutable_outcome() : *record.mutable_inputs());
  return record;
}

// Each with the type that it had last, unless `taken` has its name.
std::vector<Field> FieldsAmong(const SegmentRows& rows, std::set<std::string>& taken) {
  std::vector<Field> fields;
  for (size_t i = rows.segments().size(); i-- > 0;) {
    for (const Field& field : rows.segments()[i]->layout.fields) {
      if (taken.insert(field.name).second) fields.push_back(field);
    }
  }
  return fields;
}

Column KeysOf(const SegmentRows& predictions, std::span<const RowIndex> rows) {
  CategoryBuilder keys;
  std::vector<int32_t> codes(rows.size());
  predictions.Visit(rows, [&](const Segment& segment, size_t row, size_t i) {
    codes[i] = keys.Intern(segment.keys[row]);
  });
  return std::move(keys).Build(std::move(codes));
}

}  // namespace

absl::StatusOr<v1::LookUpKeyResponse> LookUpKey(Store& store, const StoredLog& log,
                                                std::string_view key, Deadline deadline) {
  FITD_ASSIGN_OR_RETURN(
      const auto segments,
      OpenSegments(store, log.record.model(), [](const SegmentRecord&) { return true; }));
  const std::string_view plain = PlainKey(key);
  std::multimap<int64_t, v1::LogRecord> records;
  for (const StoredSegment& stored : segments) {
    FITD_RETURN_IF_ERROR(SegmentRows({&stored, 1}, [](const StoredSegment&) { return true; })
                             .ForEach(NowMilliseconds() - log.keep_milliseconds(), deadline,
                                      [&](const Segment& segment, size_t row, RowIndex) {
                                        if (segment.keys[row] != plain) return;
                                        records.emplace(
                                            segment.times[row],
                                            RecordOf(stored.record.source, segment, row));
                                        if (records.size() > kMaxLookedUp)
                                          records.erase(records.begin());
                                      }));
  }
  v1::LookUpKeyResponse response;
  for (auto& [time, record] : records) *response.add_records() = std::move(record);
  return response;
}

absl::StatusOr<std::vector<Field>> WriteJoinedRows(const OpenLog& log, const std::string& key,
                                                   Deadline deadline, TempBlob& file) {
  const SegmentRows predictions(
      log.segments, [](const StoredSegment& segment) { return segment.rows.layout.has_inputs; });
  if (predictions.size() == 0) {
    return Error(reason::kEmptyTable,
                 "no prediction has been logged with its inputs; call `EnableLog` with "
                 "`settings.inputs`");
  }
  FITD_ASSIGN_OR_RETURN(Matches matches,
                        MatchOutcomes(predictions, log.index, log.since, deadline));
  if (matches.rows.empty())
    return Error(reason::kEmptyTable,
                 "no row with logged inputs has an outcome; see `RecordOutcomes`");
  std::ranges::sort(matches.rows, {}, &Match::row);

  std::set<std::string> taken;
  const std::vector<Field> targets = FieldsAmong(log.outcomes, taken);
  std::vector<Field> fields = FieldsAmong(predictions, taken);
  const bool adds_key = !taken.contains(key);
  if (adds_key) fields.insert(fields.begin(), {key, ColumnType::kCategory});
  const size_t first_target = fields.size();
  fields.insert(fields.end(), targets.begin(), targets.end());
  // They lie anywhere in their segments, so each is read in one pass.
  Table outcomes{matches.rows.size()};
  for (const Field& target : targets)
    outcomes.columns.push_back(log.outcomes.Gather(log.OutcomesOf(matches.rows), target));

  FITD_RETURN_IF_ERROR(file.Append(FrameHead(fields, outcomes.rows)));
  const size_t step = kCellsPerBatch / fields.size() + 1;
  for (size_t begin = 0; begin < outcomes.rows; begin += step) {
    FITD_RETURN_IF_ERROR(deadline.Check());
    const size_t end = std::min(begin + step, outcomes.rows);
    const auto rows = OpenLog::PredictionsOf(std::span(matches.rows).subspan(begin, end - begin));
    Table batch{rows.size()};
    for (size_t i = 0; i < first_target; ++i) {
      batch.columns.push_back(adds_key && i == 0 ? KeysOf(predictions, rows)
                                                 : predictions.Gather(rows, fields[i]));
    }
    std::ranges::move(Slice(outcomes, begin, end).columns, std::back_inserter(batch.columns));
    FITD_RETURN_IF_ERROR(file.Append(FrameBatch(fields, batch)));
  }
  FITD_RETURN_IF_ERROR(file.Append(FrameEnd()));
  return fields;
}

}  // namespace fitd
