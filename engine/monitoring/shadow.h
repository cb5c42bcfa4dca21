// What an experiment records of calls.
#pragma once

#include <chrono>

#include "engine/monitoring/logs/log_writer.h"
#include "engine/registry/model_cache.h"
#include "engine/table/table_source.h"

namespace fitd {

// The sums of an experiment's accumulator. Each side has its calls, errors and seconds.
enum ExperimentSum : size_t {
  kPresentCalls,
  kPresentErrors,
  kPresentSeconds,
  kCandidateCalls,
  kCandidateErrors,
  kCandidateSeconds,
  kLabels,
  kOtherLabels,
  kComparedRows,
  kNumbers,
  kDifferences,
  kSkippedCalls,
  kExperimentSums
};

void CountCall(SumAccumulator& accumulator, bool of_candidate, bool succeeded,
               std::chrono::nanoseconds time);

// Has both of the route's versions predict the rows at a low priority, and sums up how they differ.
// The serving version predicts them again, so that the latencies compare. The calling thread keeps
// that priority.
void RunShadow(const Route& route, const TableSource& source, bool counts_drift, LogWriter& log);

}  // namespace fitd
