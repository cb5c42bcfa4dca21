#include "engine/registry/log_records.h"

#include <cmath>

#include "engine/registry/records.h"

namespace fitd {

int64_t StoredLog::keep_milliseconds() const {
  return std::llround(settings().keep_days() * kDayMilliseconds);
}

absl::StatusOr<std::shared_ptr<const StoredLog>> FindLog(Transaction& transaction,
                                                         const std::string& name) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT id, record FROM prediction_logs WHERE name = ?1", {name}));
  if (rows.empty()) return nullptr;
  auto log = std::make_shared<StoredLog>(StoredLog{rows[0][0].text});
  FITD_RETURN_IF_ERROR(ParseRecord(rows[0][1], log->record));
  return log;
}

absl::Status RemoveLog(Transaction& transaction, const std::string& name,
                       std::vector<std::string>& blobs) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows segments,
      transaction.Query("DELETE FROM log_segments WHERE name = ?1 RETURNING segment_blob", {name}));
  for (const SqlRow& row : segments) blobs.push_back(row[0].text);
  return transaction.Run("DELETE FROM prediction_logs WHERE name = ?1", {name});
}

}  // namespace fitd
