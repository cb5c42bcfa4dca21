#pragma once

#include <string>
#include <string_view>

#include "engine/base/status.h"

namespace fitd {

// Refuses what cannot name a `noun`: a model, an alias or a dataset.
absl::Status CheckName(std::string_view name, std::string_view noun);

// "churn" (the newest version), "churn:3" or "churn@prod". Each has exactly one spelling.
struct Reference {
  static absl::StatusOr<Reference> Parse(std::string_view text);

  std::string name;
  int32_t version = 0;  // 0 unless it is given by number.
  std::string alias;
};

// As in "churn:3".
std::string VersionName(std::string_view name, int32_t version);

}  // namespace fitd
