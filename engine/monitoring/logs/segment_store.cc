#include "engine/monitoring/logs/segment_store.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "engine/base/wording.h"

namespace fitd {
namespace {

constexpr size_t kFewestMerged = 8;
constexpr int64_t kSmallSegmentBytes = 64 << 10;

// The last of `run`, going back while a segment is not much larger than all after it together.
std::span<const SegmentRecord> TailToMerge(std::span<const SegmentRecord> run,
                                           int64_t longest_span) {
  size_t count = 0;
  for (int64_t bytes = 0; count < run.size(); ++count) {
    const SegmentRecord& next = run[run.size() - 1 - count];
    if (next.layout != run.back().layout || run.back().last_time - next.first_time > longest_span ||
        (count > 0 && next.bytes > 2 * std::max(bytes, kSmallSegmentBytes)))
      break;
    bytes += next.bytes;
    if (std::cmp_greater(bytes, kMaxSegmentBytes)) break;
  }
  return run.last(count < kFewestMerged ? 0 : count);
}

}  // namespace

int64_t NowMilliseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

absl::StatusOr<NewSegment> PublishSegment(BlobStore& blobs, SegmentSource source,
                                          const SegmentBuilder& rows) {
  FITD_ASSIGN_OR_RETURN(TempBlob file, blobs.NewTempBlob());
  FITD_RETURN_IF_ERROR(rows.WriteTo([&](std::string_view piece) { return file.Append(piece); }));
  FITD_ASSIGN_OR_RETURN(Blob blob, blobs.Publish(file));
  const auto [first, last] = std::ranges::minmax(rows.View().times);
  SegmentRecord record{0,
                       std::move(source),
                       rows.layout().Id(),
                       static_cast<int64_t>(rows.rows()),
                       static_cast<int64_t>(blob.size),
                       first,
                       last,
                       blob.hash};
  FITD_ASSIGN_OR_RETURN(auto mapped, MappedFile::Map(file.file()));
  return NewSegment{std::move(record), std::move(blob), std::move(mapped)};
}

absl::Status InsertSegment(Transaction& transaction, const NewSegment& segment) {
  FITD_RETURN_IF_ERROR(segment.blob.enlist(transaction));
  const auto& [position, source, layout, rows, bytes, first, last, blob] = segment.record;
  FITD_ASSIGN_OR_RETURN(const SqlRows end,
                        transaction.Query("SELECT max(position) FROM log_segments"));
  return transaction.Run(
      "INSERT INTO log_segments VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)",
      {position > 0 ? position : end[0][0].integer + 1, source.name, source.version,
       source.model_id, source.experiment, int64_t{source.is_shadow}, layout, rows, bytes, first,
       last, blob});
}

absl::StatusOr<std::vector<SegmentRecord>> ListSegments(Catalog& catalog, const std::string& name) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      catalog.Query("SELECT * FROM log_segments WHERE name = ?1 ORDER BY position", {name}));
  std::vector<SegmentRecord> records;
  for (const SqlRow& row : rows) {
    records.push_back({row[0].integer,
                       {name, static_cast<int32_t>(row[2].integer), row[3].text, row[4].integer,
                        row[5].integer != 0},
                       row[6].text,
                       row[7].integer,
                       row[8].integer,
                       row[9].integer,
                       row[10].integer,
                       row[11].text});
  }
  return records;
}

absl::StatusOr<std::vector<StoredSegment>> OpenSegments(
    Store& store, const std::string& name, absl::FunctionRef<bool(const SegmentRecord&)> wanted) {
  // A blob that is gone has been replaced since the list was made, unless the next list has it too.
  for (std::string missing;;) {
    FITD_ASSIGN_OR_RETURN(std::vector<SegmentRecord> records, ListSegments(*store.catalog, name));
    std::erase_if(records, std::not_fn(wanted));
    std::vector<StoredSegment> segments;
    for (SegmentRecord& record : records) {
      const auto file = store.blobs->Map(record.blob);
      if (!file.ok() && std::exchange(missing, record.blob) != record.blob) break;
      FITD_RETURN_IF_ERROR(
          InContext(fmt::format("cannot read the log of {}", Quote(name)), file.status()));
      FITD_ASSIGN_OR_RETURN(Segment rows, Segment::Open(*file));
      segments.push_back({std::move(record), std::move(rows)});
    }
    if (segments.size() == records.size()) return segments;
  }
}

absl::StatusOr<bool> RewriteSegments(Store& store, std::span<const StoredSegment> segments,
                                     absl::FunctionRef<bool(std::string_view key)> keeps) {
  SegmentBuilder kept(segments[0].rows.layout);
  for (const auto& [record, rows] : segments) {
    for (size_t row = 0; row < rows.rows(); ++row) {
      if (keeps(rows.keys[row])) kept.Add(rows, row);
    }
    rows.Evict();
  }
  std::optional<NewSegment> replacement;
  if (kept.rows() > 0) {
    FITD_ASSIGN_OR_RETURN(replacement,
                          PublishSegment(*store.blobs, segments[0].record.source, kept));
    replacement->record.position = segments[0].record.position;
  }
  const absl::Status replaced = store.catalog->TransactToFree([&](Transaction& transaction) {
    for (const auto& [record, rows] : segments) {
      FITD_ASSIGN_OR_RETURN(
          const SqlRows deleted,
          transaction.Query(
              "DELETE FROM log_segments WHERE position = ?1 AND segment_blob = ?2 RETURNING 1",
              {record.position, record.blob}));
      if (deleted.empty()) return absl::AbortedError("");
    }
    return replacement ? InsertSegment(transaction, *replacement) : absl::OkStatus();
  });
  if (absl::IsAborted(replaced)) return false;
  FITD_RETURN_IF_ERROR(replaced);
  for (const StoredSegment& segment : segments) store.blobs->Collect(segment.record.blob);
  return true;
}

absl::Status CompactLog(Store& store, const StoredLog& log) {
  const std::string& name = log.record.model();
  FITD_ASSIGN_OR_RETURN(const auto records, ListSegments(*store.catalog, name));
  std::map<SegmentSource, std::vector<SegmentRecord>> runs;
  for (const SegmentRecord& record : records) runs[record.source].push_back(record);
  for (const auto& [source, run] : runs) {
    // A segment stays until its last row expires.
    const auto tail = TailToMerge(run, std::min(kDayMilliseconds, log.keep_milliseconds()));
    if (tail.empty()) continue;
    FITD_ASSIGN_OR_RETURN(const auto segments,
                          OpenSegments(store, name, [&](const SegmentRecord& record) {
                            return std::ranges::any_of(tail, [&](const SegmentRecord& own) {
                              return own.position == record.position && own.blob == record.blob;
                            });
                          }));
    if (segments.size() < tail.size()) continue;
    FITD_RETURN_IF_ERROR(
        RewriteSegments(store, segments, [](std::string_view) { return true; }).status());
  }
  return absl::OkStatus();
}

absl::Status DeleteExpiredSegments(Store& store) {
  const std::string expired =
      " FROM log_segments WHERE last_milliseconds + (SELECT keep_milliseconds FROM prediction_logs "
      "WHERE name = log_segments.name) < ?1";
  const int64_t now = NowMilliseconds();
  FITD_ASSIGN_OR_RETURN(const SqlRows any,
                        store.catalog->Query("SELECT 1" + expired + " LIMIT 1", {now}));
  if (any.empty()) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(
      const SqlRows deleted, store.catalog->TransactToFree([&](Transaction& transaction) {
        return transaction.Query("DELETE" + expired + " RETURNING segment_blob", {now});
      }));
  for (const SqlRow& row : deleted) store.blobs->Collect(row[0].text);
  return absl::OkStatus();
}

}  // namespace fitd
