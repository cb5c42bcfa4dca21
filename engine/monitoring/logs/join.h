// Joins logged predictions to their outcomes by key. Only a hash of each key is held, and segments
// leave memory as they are passed, so that this takes about 30 bytes a row.
#pragma once

#include "engine/base/deadline.h"
#include "engine/base/mapped_memory.h"
#include "engine/base/rows.h"
#include "engine/base/spill.h"
#include "engine/monitoring/logs/segment_store.h"

namespace fitd {

// Some segments, which it views, as one run of rows.
class SegmentRows {
 public:
  SegmentRows(std::span<const StoredSegment> all,
              absl::FunctionRef<bool(const StoredSegment&)> wanted);

  size_t size() const { return starts_.back(); }
  std::span<const Segment* const> segments() const { return segments_; }

  // Calls visit(segment, its row, the row among all) for the rows from the time `since` on.
  template <typename Visit>
  absl::Status ForEach(int64_t since, Deadline deadline, Visit visit) const {
    if (size() > kMaxRows) {
      return Error(reason::kLimitExceeded,
                   "at most {} logged rows can be joined; give fewer `days`", kMaxRows);
    }
    for (size_t i = 0; i < segments_.size(); ++i) {
      FITD_RETURN_IF_ERROR(deadline.Check());
      const Segment& segment = *segments_[i];
      for (size_t row = 0; row < segment.rows(); ++row) {
        if (segment.times[row] >= since)
          visit(segment, row, static_cast<RowIndex>(starts_[i] + row));
      }
      segment.Evict();
    }
    return absl::OkStatus();
  }

  // Calls visit(segment, its row, the position in `rows`) for each of `rows`, by segment.
  void Visit(std::span<const RowIndex> rows,
             absl::FunctionRef<void(const Segment&, size_t, size_t)> visit) const;

  // The cells of `rows` as `field`. They are missing where a segment lacks the column.
  Column Gather(std::span<const RowIndex> rows, const Field& field) const;

 private:
  std::vector<const Segment*> segments_;
  std::vector<size_t> starts_ = {0};
};

// The last row of each key, in the order of the keys' hashes, which is a random one. Two of ten
// million keys have the same hash with a chance of 3 in a million.
class KeyIndex {
 public:
  struct Entry {
    uint64_t hash;
    RowIndex row;
    uint32_t seconds;
  };

  static absl::StatusOr<KeyIndex> Of(const SegmentRows& rows, int64_t since, Deadline deadline);

  size_t size() const { return entries_.size(); }
  const Entry& operator[](size_t slot) const { return entries_[slot]; }
  std::optional<uint32_t> Find(std::string_view key) const;
  // Says that it will not be needed soon.
  void Evict() const { fitd::Evict(std::as_bytes(std::span(entries_))); }

 private:
  SpillVector<Entry> entries_;
  // Where the hashes with each value of the top bits start.
  std::vector<uint32_t> starts_;
  int shift_ = 0;
};

struct Match {
  uint32_t slot;  // Of the outcome in its index.
  uint32_t seconds;
  RowIndex row;  // Among the predictions.

  auto operator<=>(const Match&) const = default;
};

struct Matches {
  size_t predictions = 0;
  // One for each key, by slot: its last prediction before its outcome arrived, or else its first.
  SpillVector<Match> rows;
};

absl::StatusOr<Matches> MatchOutcomes(const SegmentRows& predictions, const KeyIndex& outcomes,
                                      int64_t since, Deadline deadline);

// A log as of one moment, from which any of its predictions can be joined.
struct OpenLog {
  // `days` narrows the predictions down from all that are kept.
  static absl::StatusOr<std::unique_ptr<const OpenLog>> Open(Store& store, const StoredLog& log,
                                                             std::optional<double> days,
                                                             Deadline deadline);

  // The rows of the two sides of `matches`.
  static std::vector<RowIndex> PredictionsOf(std::span<const Match> matches);
  std::vector<RowIndex> OutcomesOf(std::span<const Match> matches) const;

  int64_t since = 0;
  std::vector<StoredSegment> segments;
  SegmentRows outcomes{segments,
                       [](const StoredSegment& own) { return own.record.source.is_outcomes(); }};
  KeyIndex index;
};

}  // namespace fitd
