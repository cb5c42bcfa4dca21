// What a user can say about one column.
#pragma once

#include <span>

#include "engine/base/params.h"
#include "engine/table/table.h"

namespace fitd {

inline constexpr int kMaxPower = 20;
inline constexpr int kMaxNgram = 5;

// Options that only the learners that list them take.
inline constexpr const char* kLearnerOptions[] = {"weight", "distribution", "monotonic"};

// The options of a column of `type`.
std::span<const ParamSpec> ColumnOptionTable(ColumnType type);

// Refuses what no type of column accepts among the options given for "*".
absl::Status CheckWildcardOptions(const ParamMap& options);

struct ResolvedColumn {
  Field field;
  Params options;
  bool is_exposure = false;  // An input that gives no feature.

  // 1 for monotonic=increasing, -1 for decreasing, and else 0.
  int direction() const;
};

// Combines a column's `own` options with those of `wildcard` that suit its type.
absl::StatusOr<ResolvedColumn> ResolveColumn(const Field& inferred, const ParamMap& own,
                                             const ParamMap& wildcard);

}  // namespace fitd
