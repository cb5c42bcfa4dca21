// Universal Binary JSON, in which XGBoost saves a model unless the file's name ends in .json.
#pragma once

#include <string>
#include <string_view>

#include "engine/base/status.h"

namespace fitd {

// Whether `bytes` start as an object does in UBJSON, and not in JSON.
bool IsUbjson(std::string_view bytes);

// The same values as JSON, with null for NaN. Refuses a result of more than `most_bytes`.
absl::StatusOr<std::string> UbjsonToJson(std::string_view bytes, size_t most_bytes);

}  // namespace fitd
