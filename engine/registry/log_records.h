// The catalog's rows for prediction logs, as far as routing and deleting a model need them. Each
// function is one step of the caller's transaction.
#pragma once

#include "engine/store/catalog.h"
#include "fitd/v1/log_service.pb.h"

namespace fitd {

namespace reason {
inline constexpr Reason kLogNotFound{kNotFound, "LOG_NOT_FOUND"};
}  // namespace reason

struct StoredLog {
  std::string id;
  v1::PredictionLog record;  // Only its name, whether it is enabled, and its settings.

  const v1::LogSettings& settings() const { return record.settings(); }
  int64_t keep_milliseconds() const;
};

inline constexpr int64_t kDayMilliseconds = int64_t{24} * 3600 * 1000;

// Null if the model has none.
absl::StatusOr<std::shared_ptr<const StoredLog>> FindLog(Transaction& transaction,
                                                         const std::string& name);
// Deletes any log of the model, and adds its blobs to `blobs`, to be collected.
absl::Status RemoveLog(Transaction& transaction, const std::string& name,
                       std::vector<std::string>& blobs);

}  // namespace fitd
