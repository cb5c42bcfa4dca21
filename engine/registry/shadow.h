// What an experiment records of calls.
#pragma once

#include <chrono>

#include "engine/registry/model_cache.h"
#include "fitd/v1/data.pb.h"

namespace fitd {

// The sums of an experiment's Tally. Each side has its calls, errors and seconds.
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

// Has both of the route's versions answer `data` at a low priority, and tallies how they differ.
// The present one answers again, so that their times compare. The calling thread keeps that
// priority.
void RunShadow(const Route& route, const v1::Data& data);

}  // namespace fitd
