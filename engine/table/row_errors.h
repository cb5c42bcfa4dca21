#pragma once

#include "engine/table/table_source.h"

namespace fitd {

inline constexpr size_t kMaxMalformedRows = 100'000;  // In one table.

// Collects the malformed rows of one table, as many as the policy has use for.
class RowErrors {
 public:
  explicit RowErrors(RowPolicy policy = RowPolicy::kSkipEmpty) : policy_(policy) {}

  // After so many, Add() fails.
  size_t limit() const;
  // Errors may come in any order, and several for one row. It fails once reading on is pointless.
  absl::Status Add(RowError error);
  // The refusal of the rows so far, unless the policy keeps them.
  absl::Status Check();
  // Check(), and then hands the errors to the table.
  absl::Status MoveTo(Table& table);

 private:
  void KeepFirstOfEachRow();

  RowPolicy policy_;
  std::vector<RowError> errors_;
  size_t added_ = 0;
};

}  // namespace fitd
