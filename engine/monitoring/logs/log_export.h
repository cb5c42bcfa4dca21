// What a log holds, for its users: one key's records, and all joined rows as a table.
#pragma once

#include "engine/monitoring/logs/join.h"

namespace fitd {

absl::StatusOr<v1::LookUpKeyResponse> LookUpKey(Store& store, const StoredLog& log,
                                                std::string_view key, Deadline deadline);

// Writes a frame file with the key, the inputs and the outcome of each key that has them all, in
// the order of the predictions. Returns its columns. An input that a version lacks is a missing
// value.
absl::StatusOr<std::vector<Field>> WriteJoinedRows(const OpenLog& log, const std::string& key,
                                                   Deadline deadline, TempBlob& file);

}  // namespace fitd
