// Boosting on ranks that each have a run of the rows. They merge the samples that choose the bins
// and add up their histograms, so each grows the very trees that one process would.
#pragma once

#include "engine/learners/trees/boosting/boosting_params.h"

namespace fitd {

// Boost(), by way of the context's `run_on_ranks`.
absl::StatusOr<FitResult> BoostOnRanks(const TrainingData& data, const BoostingPlan& plan,
                                       const FitContext& context);

// One rank's part in that: it reads what BoostOnRanks() sent, and writes what that expects.
absl::Status BoostOwnRows(const ArchiveReader& in, const TrainingData& data,
                          const FitContext& context, ArchiveWriter out);

}  // namespace fitd
