// Scores logged predictions on their outcomes.
#pragma once

#include "engine/monitoring/logs/join.h"
#include "engine/registry/registry.h"

namespace fitd {

// About the most memory that scoring takes, beside the join's, which spills to the disk.
inline constexpr size_t kMaxScoringBytes = size_t{160} << 20;

struct PerformanceOptions {
  int32_t version = 0;        // 0 for all.
  uint32_t period_hours = 0;  // 0 for no periods.
};

absl::StatusOr<v1::Performance> MeasurePerformance(Registry& registry, const std::string& name,
                                                   const OpenLog& log,
                                                   const PerformanceOptions& options,
                                                   Deadline deadline);

// The candidate of `target`, which has an experiment, against its version.
absl::StatusOr<v1::Comparison> CompareLive(Registry& registry, const StoredTarget& target,
                                           const OpenLog& log, Deadline deadline);

}  // namespace fitd
