// Erasing keys from a log. Other replicas may hold rows of them that are not stored yet, so for an
// hour the catalog remembers a hash of each, and a replica leaves out what matches.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "engine/base/deadline.h"
#include "engine/monitoring/logs/segment_store.h"

namespace fitd {

// A row that has waited for longer than this must not be stored.
inline constexpr int64_t kMaxUnstoredMilliseconds = int64_t{10} * 60 * 1000;

class RecentErasures {
 public:
  // Those that may concern rows from `time` on.
  static absl::StatusOr<RecentErasures> Find(Transaction& transaction, const StoredLog& log,
                                             int64_t time);

  bool empty() const { return times_.empty(); }
  bool Cover(std::string_view key, int64_t time) const;
  bool operator==(const RecentErasures&) const = default;

 private:
  std::string log_id_;
  absl::flat_hash_map<int64_t, int64_t> times_;  // By the key's hash.
};

// Fills in the counts of the response.
absl::Status EraseFromLog(Store& store, const StoredLog& log, std::span<const std::string> keys,
                          Deadline deadline, v1::EraseKeysResponse& response);

absl::Status ForgetOldErasures(Catalog& catalog);

}  // namespace fitd
