#include "engine/monitoring/logs/erasure.h"

#include <absl/container/flat_hash_set.h>

#include <set>

#include "engine/base/hash.h"

namespace fitd {
namespace {

constexpr int64_t kRememberedMilliseconds = 6 * kMaxUnstoredMilliseconds;

int64_t ErasureHash(const std::string& log_id, std::string_view key) {
  return static_cast<int64_t>(MixBits(HashText(log_id) ^ HashText(key)));
}

}  // namespace

absl::StatusOr<RecentErasures> RecentErasures::Find(Transaction& transaction, const StoredLog& log,
                                                    int64_t time) {
  FITD_ASSIGN_OR_RETURN(const SqlRows rows,
                        transaction.Query("SELECT key_hash, milliseconds FROM log_erasures WHERE "
                                          "name = ?1 AND milliseconds >= ?2 ORDER BY milliseconds",
                                          {log.record.model(), time}));
  RecentErasures erasures;
  erasures.log_id_ = log.id;
  for (const SqlRow& row : rows) erasures.times_[row[0].integer] = row[1].integer;
  return erasures;
}

bool RecentErasures::Cover(std::string_view key, int64_t time) const {
  const auto found = times_.find(ErasureHash(log_id_, key));
  return found != times_.end() && time <= found->second;
}

absl::Status EraseFromLog(Store& store, const StoredLog& log, std::span<const std::string> keys,
                          Deadline deadline, v1::EraseKeysResponse& response) {
  const std::string& name = log.record.model();
  absl::flat_hash_set<std::string_view> erased;
  for (const std::string& key : keys) erased.insert(PlainKey(key));
  FITD_RETURN_IF_ERROR(store.catalog->TransactToFree([&](Transaction& transaction) {
    const int64_t now = NowMilliseconds();
    for (const std::string_view key : erased) {
      FITD_RETURN_IF_ERROR(transaction.Run("INSERT INTO log_erasures VALUES (?1, ?2, ?3)",
                                           {name, ErasureHash(log.id, key), now}));
    }
    return absl::OkStatus();
  }));
  // Compaction may have moved a row to a segment that was not in the list.
  std::set<std::string> clean;
  for (bool is_done = false; !is_done;) {
    FITD_ASSIGN_OR_RETURN(const auto segments,
                          OpenSegments(store, name, [&](const SegmentRecord& record) {
                            return !clean.contains(record.blob);
                          }));
    is_done = true;
    for (const StoredSegment& segment : segments) {
      FITD_RETURN_IF_ERROR(deadline.Check());
      size_t count = 0;
      for (size_t row = 0; row < segment.rows.rows(); ++row)
        count += erased.count(segment.rows.keys[row]);
      segment.rows.Evict();
      if (count == 0) {
        clean.insert(segment.record.blob);
        continue;
      }
      FITD_ASSIGN_OR_RETURN(const bool is_rewritten,
                            RewriteSegments(store, {&segment, 1}, [&](std::string_view key) {
                              return !erased.contains(key);
                            }));
      is_done &= is_rewritten;
      if (!is_rewritten) continue;
      segment.record.source.is_outcomes()
          ? response.set_outcomes(response.outcomes() + count)
          : response.set_predictions(response.predictions() + count);
    }
  }
  return absl::OkStatus();
}

absl::Status ForgetOldErasures(Catalog& catalog) {
  const std::string old = " FROM log_erasures WHERE milliseconds < ?1";
  const int64_t time = NowMilliseconds() - kRememberedMilliseconds;
  FITD_ASSIGN_OR_RETURN(const SqlRows any, catalog.Query("SELECT 1" + old + " LIMIT 1", {time}));
  if (any.empty()) return absl::OkStatus();
  return catalog.TransactToFree(
      [&](Transaction& transaction) { return transaction.Run("DELETE" + old, {time}); });
}

}  // namespace fitd
