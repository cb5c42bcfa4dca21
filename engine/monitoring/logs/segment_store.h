// The segments of prediction logs: their blobs, and their rows in the catalog. Any number of
// processes may add, rewrite and read them at once.
#pragma once

#include "engine/monitoring/logs/segment.h"
#include "engine/registry/log_records.h"
#include "engine/store/store.h"

namespace fitd {

inline constexpr size_t kMaxSegmentBytes = size_t{16} << 20;

// Whose rows a segment holds.
struct SegmentSource {
  std::string name;
  int32_t version = 0;  // 0 for outcomes.
  std::string model_id;
  int64_t experiment = 0;  // Of the alias that was called, if any.
  bool is_shadow = false;

  bool is_outcomes() const { return version == 0; }
  auto operator<=>(const SegmentSource&) const = default;
};

struct SegmentRecord {
  int64_t position = 0;
  SegmentSource source;
  std::string layout;
  int64_t rows = 0;
  int64_t bytes = 0;
  int64_t first_time = 0;
  int64_t last_time = 0;
  std::string blob;
};

struct StoredSegment {
  SegmentRecord record;
  Segment rows;
};

// A segment whose blob is durable, and goes with this object unless it has been inserted.
struct NewSegment {
  SegmentRecord record;
  Blob blob;
  std::shared_ptr<const MappedFile> file;
};

int64_t NowMilliseconds();

// `rows` has at least one.
absl::StatusOr<NewSegment> PublishSegment(BlobStore& blobs, SegmentSource source,
                                          const SegmentBuilder& rows);
// At the end of the log, unless the record has a position.
absl::Status InsertSegment(Transaction& transaction, const NewSegment& segment);

// In the order of their positions.
absl::StatusOr<std::vector<SegmentRecord>> ListSegments(Catalog& catalog, const std::string& name);
// Those that are `wanted`, as they were at one moment. They stay readable.
absl::StatusOr<std::vector<StoredSegment>> OpenSegments(
    Store& store, const std::string& name, absl::FunctionRef<bool(const SegmentRecord&)> wanted);

// Replaces segments of one source and layout by one with the rows that `keeps` accepts. It returns
// false, and changes nothing, if another process has replaced any of them meanwhile.
absl::StatusOr<bool> RewriteSegments(Store& store, std::span<const StoredSegment> segments,
                                     absl::FunctionRef<bool(std::string_view key)> keeps);

// Merges a log's latest small segments, so that it has a few for each day and each row is copied
// only a few times.
absl::Status CompactLog(Store& store, const StoredLog& log);

// Of all logs: deletes the segments whose rows have all expired.
absl::Status DeleteExpiredSegments(Store& store);

}  // namespace fitd
