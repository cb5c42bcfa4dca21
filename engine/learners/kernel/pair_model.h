// A classifier made of a score for each pair of classes.
#pragma once

#include <memory>
#include <vector>

#include "engine/learners/kernel/calibration.h"
#include "engine/learners/kernel/scorer.h"

namespace fitd {

// With a sigmoid for each pair it gives probabilities. With none, the class that wins most pairs,
// or the first of those, gets the largest output.
std::unique_ptr<const Model> MakePairModel(std::unique_ptr<const Scorer> scorer, size_t dims,
                                           std::vector<Sigmoid> sigmoids);

absl::StatusOr<std::unique_ptr<const Model>> LoadPairModel(const ArchiveReader& in,
                                                           const ModelShape& shape);

}  // namespace fitd
